# With BERTH_MESOS_BIN set, the tests and benchmarks run on real Mesos.

SEEDS ?= 100000
FUZZTIME ?= 30s

.PHONY: build test lint bench sim fuzz

build:
	CGO_ENABLED=0 go build -o bin/berth ./cmd/berth

# Most tests wait on other processes, so more run at once than there are cores.
# -v is what shows a skip; the filter keeps only that and the failures.
test: SHELL := bash
test: .SHELLFLAGS := -o pipefail -c
test:
	go test -race -count=1 -parallel 4 -timeout 15m -v ./... | awk -f test/brief.awk

lint:
	go vet ./...
	golangci-lint run ./...

bench:
	go test -run '^$$' -bench . -benchtime 11x -timeout 30m ./test/e2e

sim:
	SIM_SEEDS=$(SEEDS) go test -count=1 -timeout 0 -v -run '^TestSeeds$$' ./internal/sim

fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done
