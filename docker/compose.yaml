# A Ray head with workers. No port is published, and the network has no route out.
x-node: &node
  image: safe-control
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  shm_size: 2gb
  environment:
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set RAY_AUTH_TOKEN to a long random string}

services:
  head:
    <<: *node
    command: ray start --head --port 6379 --include-dashboard false --block
    volumes: ["runs:/home/robot/runs"]
  worker:
    <<: *node
    command: ray start --address head:6379 --block
    depends_on: [head]
    restart: on-failure
    deploy: {replicas: 2}

networks:
  default: {internal: true}

volumes:
  runs:
