# Three instances, each appending to a log on its own persistent volume.
# Every field is described in docs/service-file.md.
name: ledger
kind: service
instances: 3
command: while sleep 1; do date >> data/log; done
env: {LOG_LEVEL: info}
resources: {cpus: 0.5, memory: 256MiB}
volumes:
  - {name: data, size: 1GiB}        # appears as ./data
ports: [api]                        # any free port, given as $PORT_API
ready: {command: test -s data/log}
placement: ["hostname:UNIQUE"]      # at most one instance on a host
killGrace: 30s                      # from SIGTERM to SIGKILL
