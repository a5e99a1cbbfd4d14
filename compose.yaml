# Two gateways on PostgreSQL and Redis. docs/installing.md says how to make the .env that it needs.
name: symfonic-levers

x-levers: &levers
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  env_file: .env # Also providers' keys, and any other LEVERS_ setting.
  environment:
    LEVERS_DATABASE_URL: postgres://levers:${POSTGRES_PASSWORD:?set it in .env}@postgres/levers
    LEVERS_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis
    LEVERS_SECRET_KEY: ${LEVERS_SECRET_KEY:?set it in .env}
  depends_on: &servers
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

x-gateway: &gateway
  <<: *levers
  command: [serve, --host, 0.0.0.0, --no-worker]
  stop_grace_period: 11m # Open streams get 600 seconds to finish, and then the outbox is emptied.

x-background: &background
  <<: *levers
  healthcheck: {disable: true} # The image's check is for a gateway.

services:
  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["gateway-1:/data"]

  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:8001:8000"]
    volumes: ["gateway-2:/data"]
    depends_on:
      <<: *servers
      gateway-1: {condition: service_healthy} # So that the first password is in that one's log.

  worker:
    <<: *background
    command: [worker]

  beat:
    <<: *background
    command: [beat]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: levers
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, as the server that sets up a new volume answers only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=levers]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds the ledger, which must survive a restart and lose no entry to eviction.
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      start_period: 60s

volumes:
  gateway-1:
  gateway-2:
  postgres:
  redis:
