# The worker's config in docker-compose.yml. The ledger is in its default place, which is a volume there.
smtp: { url: "smtp://mailpit:1025", from: headgate@example.com }

sources:
  lake: { type: azure-blob, connectionString: "${AZURE_STORAGE_CONNECTION_STRING}", container: exports }

destinations:
  braze: { type: braze, url: "${BRAZE_URL}", apiKey: "${BRAZE_KEY}" }

syncs:
  attributes:
    # Azurite raises no events, so a frequent listing finds uploaded files.
    from: { source: lake, queue: attributes, folder: attributes/, listEvery: 30s, settle: 5s }
    to: { destination: braze, dataType: attributes }
    notify: { emails: [data@example.com] }
