# A local stack, with well-known passwords and every port on loopback:
#   BRAZE_URL=https://rest.iad-01.braze.com BRAZE_KEY=... docker compose up --build
# Temporal's UI is at http://127.0.0.1:8233 and the mail at http://127.0.0.1:8025.
name: headgate

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 2m

# Azurite's built-in account and its published key.
x-azurite-account: &azurite-account
  AZURE_STORAGE_CONNECTION_STRING: "DefaultEndpointsProtocol=http;AccountName=devstoreaccount1;\
    AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==;\
    BlobEndpoint=http://azurite:10000/devstoreaccount1;QueueEndpoint=http://azurite:10001/devstoreaccount1"

services:
  postgres:
    image: postgres:16.10-bookworm
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: temporal
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      # Over TCP, because the image's set-up server already answers on the socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=temporal]

  temporal:
    image: temporalio/auto-setup:1.29.7
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: temporal
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/headgate.yaml
    volumes: ["./docker/temporal.yaml:/etc/temporal/config/dynamicconfig/headgate.yaml:ro"]
    ports: ["127.0.0.1:7233:7233"]
    healthcheck:
      <<: *health
      test: [CMD, temporal, operator, namespace, describe, --namespace=default, "--address=temporal:7233"]

  temporal-ui:
    image: temporalio/ui:2.51.0
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NOTIFY_ON_NEW_VERSION: "false"
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/"]

  azurite:
    image: mcr.microsoft.com/azure-storage/azurite:3.35.0
    command: >-
      azurite --location /data --blobHost 0.0.0.0 --queueHost 0.0.0.0
      --disableTelemetry --skipApiVersionCheck --disableProductStyleUrl --silent
    volumes: ["azurite:/data"]
    ports: ["127.0.0.1:10000:10000", "127.0.0.1:10001:10001"]
    healthcheck:
      <<: *health
      # The queue service starts after the blob service.
      test: [CMD, node, -e, "net.connect(10001, '127.0.0.1', process.exit)"]

  create-storage:
    build: .
    depends_on:
      azurite: { condition: service_healthy }
    entrypoint: [node, create-storage.ts]
    environment: *azurite-account
    volumes: ["./docker/create-storage.ts:/app/create-storage.ts:ro"]

  mailpit:
    image: axllent/mailpit:v1.30.1
    environment:
      MP_DISABLE_VERSION_CHECK: "true"
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      <<: *health
      test: [CMD, /mailpit, readyz]

  worker:
    build: .
    command: [up]
    init: true
    restart: unless-stopped
    stop_grace_period: 1m
    depends_on:
      temporal: { condition: service_healthy }
      mailpit: { condition: service_healthy }
      create-storage: { condition: service_completed_successfully }
    environment:
      <<: *azurite-account
      TEMPORAL_ADDRESS: temporal:7233
      BRAZE_URL: ${BRAZE_URL:?set it to your Braze REST endpoint, such as https://rest.iad-01.braze.com}
      BRAZE_KEY: ${BRAZE_KEY:?set it to a Braze API key with the users.track permission}
    volumes: ["./docker/headgate.yaml:/app/headgate.yaml:ro", "ledger:/app/.headgate"]
    healthcheck:
      <<: *health
      interval: 30s
      timeout: 20s
      test: [CMD, node, dist/cli/main.js, status]

volumes:
  postgres:
  azurite:
  ledger:
