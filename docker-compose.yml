# A gateway, two instances and a durable Redis. See docs/gateway.md.
name: ennui

x-instance: &instance
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  environment:
    ENNUI_REDIS_URL: redis://redis:6379
    ENNUI_TRUSTED_PROXIES: 172.29.84.10/32
    # Passed on if set. With no admin key, one is generated: `docker compose exec ennui-a ennui key`.
    ENNUI_ADMIN_KEY:
    ENNUI_CORS_ORIGINS:
  depends_on:
    redis:
      condition: service_healthy

services:
  gateway:
    image: nginx:1.30-alpine
    restart: unless-stopped
    user: nginx
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    entrypoint: [nginx, -p, /tmp, -e, stderr, -c, /etc/ennui/nginx.conf]
    volumes:
      - ./deploy/nginx.conf:/etc/ennui/nginx.conf:ro
      - ./deploy/${ENNUI_ROUTING:-balance}.conf:/etc/ennui/routing.conf:ro
    ports: ["8080:8080"]
    networks:
      front:
        ipv4_address: 172.29.84.10
    depends_on:
      ennui-a:
        condition: service_healthy
      ennui-b:
        condition: service_healthy

  # The instances' own ports carry the admin routes and the dashboard, so only this host can reach them.
  ennui-a:
    <<: *instance
    ports: ["127.0.0.1:8000:8000"]
    networks:
      back:
      front:
        ipv4_address: 172.29.84.11

  ennui-b:
    <<: *instance
    ports: ["127.0.0.1:8001:8000"]
    networks:
      back:
      front:
        ipv4_address: 172.29.84.12

  redis:
    image: redis:8-alpine
    restart: unless-stopped
    # A click is on disk before it is acknowledged, and the keys that stop double counting are never evicted.
    command: [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    networks: [back]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 60s

networks:
  # Fixed addresses tell the instances which peer to trust, and let nginx find a container that was made anew.
  front:
    ipam:
      config:
        - subnet: 172.29.84.0/24
  back:
    internal: true

volumes:
  redis:
