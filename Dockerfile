# Debian, because Temporal's native module needs glibc.
FROM node:24.16.0-bookworm-slim AS base
WORKDIR /app

FROM base AS build
COPY package.json package-lock.json ./
COPY scripts/prepare scripts/
RUN npm ci --no-audit --no-fund
COPY tsconfig.json tsconfig.build.json ./
COPY scripts/build.ts scripts/
COPY src src
RUN node scripts/build.ts && npm prune --omit=dev --no-audit --no-fund

FROM base
# Temporal's native module takes its root certificates from the system, and Temporal Cloud needs them.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && install -d -o node -g node .headgate
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
ENV NODE_ENV=production
USER node
# Mount the config at /app/headgate.yaml, and a volume at /app/.headgate to keep a SQLite ledger.
ENTRYPOINT ["node", "dist/cli/main.js"]
CMD ["worker"]
