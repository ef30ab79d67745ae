# Set KGSERVE_API_KEYS and REDIS_PASSWORD (letters and digits, as it goes into a URL), then:
#   docker compose up --build                                  a gateway, a worker on the CPU, and Redis
#   docker compose --profile gpu up --build --scale worker=0   the worker on a GPU instead
name: kgserve

x-kgserve: &kgserve
  build:
    context: .
    dockerfile: deploy/Dockerfile
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - data:/data
    - cache:/cache
  depends_on:
    redis:
      condition: service_healthy

x-redis-url: &redis-url
  KGSERVE_REDIS: redis://:${REDIS_PASSWORD:?choose a password for Redis}@redis:6379/0

services:
  gateway:
    <<: *kgserve
    command: [serve]
    environment:
      <<: *redis-url
      KGSERVE_API_KEYS: ${KGSERVE_API_KEYS:?choose at least one key}
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/ready')"]
      interval: 10s
      start_period: 5m

  worker:
    <<: *kgserve
    command: [worker, --device, cpu]
    environment: *redis-url

  gpu-worker:
    <<: *kgserve
    profiles: [gpu]
    command: [worker, --device, "cuda:0"]
    environment: *redis-url
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  # It holds nothing that cannot be rebuilt from the store, so it keeps nothing on disk.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  data:
  cache:
