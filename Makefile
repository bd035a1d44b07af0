VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
GOLANGCI_LINT_VERSION := 2.15.0
GOLANGCI_LINT ?= $(or $(shell command -v golangci-lint),$(shell go env GOPATH)/bin/golangci-lint)
SHELL_SCRIPTS = $(shell git grep -IlE --untracked '^\#!.*\b(ba)?sh$$' -- ':!*.go' ':!*.md' ':!*testdata*')
# The tags leave out a Markdown renderer and HTTP/2. Nothing needs them, and they add 2 MB to every command's memory.
GO_BUILD = CGO_ENABLED=0 go build -tags urfave_cli_no_docs,nethttpomithttp2 -ldflags '-s -w -X main.version=$(VERSION)'

BINARY = bin/kafka
PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
PACKAGES ?= deb rpm oci
DIST_FLAGS ?= -trimpath
RELEASE = $(subst /,-,$(VERSION))
TEST_TIMEOUT ?= 30m

# $(call need,PROGRAM,HOW TO INSTALL IT)
need = @command -v $(1) >/dev/null || { echo '$(notdir $(1)) is missing: $(2)' >&2; exit 1; }

.PHONY: build test test-all soak test-brokers test-unit mutate lint demo dist install uninstall man bench clean
.PHONY: need-go need-test-tools kafka-jars

build: need-go
	$(GO_BUILD) -o bin/kafka ./cmd/kafka

# The real-broker tests mostly wait, so the unit tests run beside them, on the CPU that they leave.
test: need-go need-test-tools
	$(MAKE) --no-print-directory -k -j2 test-brokers test-unit

test-all: export KAFKA_TEST_VERSIONS = 4.4.0,3.9.1,2.8.2
test-all: export TEST_TIMEOUT = 2h
test-all: test

soak: export KAFKA_TEST_SOAK = 1
soak: export TEST_TIMEOUT = 6h
soak: test
	go test -timeout $(TEST_TIMEOUT) ./internal/runs -run Schedules -faults 20000 -schedules 2000
	go test -timeout $(TEST_TIMEOUT) ./internal/heal -run AYear -years 100
	go test -timeout $(TEST_TIMEOUT) ./internal/maintenance -seeds 20
	go test -timeout $(TEST_TIMEOUT) ./internal/capacity -seeds 500

test-brokers: need-test-tools build kafka-jars
	KAFKA_TEST_BINARY=$(CURDIR)/bin/kafka go test -count=1 -timeout $(TEST_TIMEOUT) $(TESTFLAGS) ./integration

test-unit: need-go
	nice go test -timeout $(TEST_TIMEOUT) $(TESTFLAGS) $$(go list ./... | grep -v '/integration$$')

mutate: need-go
	go run ./scripts/mutate $(RULE)

lint: need-go
	$(call need,$(GOLANGCI_LINT),go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION))
	$(call need,shellcheck,apt-get install shellcheck (or brew install shellcheck))
	shellcheck $(SHELL_SCRIPTS)
	go vet ./...
	$(GOLANGCI_LINT) run --allow-parallel-runners

demo: build
	@go run ./scripts/demo $(BINARY)

dist: need-go
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; binary=dist/kafka_$(RELEASE)_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch $(GO_BUILD) $(DIST_FLAGS) -o $$binary ./cmd/kafka; \
		for format in $(filter-out oci,$(PACKAGES)); do \
			[ $$os != linux ] || scripts/packaging/package $$format $$binary $$arch '$(VERSION)' dist; \
		done; \
	done
ifneq ($(and $(filter oci,$(PACKAGES)),$(filter linux/%,$(PLATFORMS))),)
	go run ./scripts/image dist/image '$(RELEASE)' dist/kafka_*_linux_*
	tar -C dist/image -cf 'dist/kafka-reassign_$(RELEASE).oci.tar' oci-layout index.json blobs
	rm -r dist/image
endif
	cd dist && sha256sum kafka* >SHA256SUMS

# After make build, sudo make install needs no Go on root's PATH.
bin/kafka: go.mod $(shell find cmd commands internal render wire -type f ! -name '*_test.go' ! -path '*/testdata/*')
	$(MAKE) build

install: bin/kafka
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' scripts/packaging/install bin/kafka

uninstall:
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' scripts/packaging/install --remove

man: need-go
	go test ./commands/help -count=1 -run TestManualMatches -write-manual

bench:
	@scripts/bench $(BENCH)

clean:
	rm -rf bin dist

# Fills the cache, so that a missing tool or a failed download is reported once and not by every test.
kafka-jars: need-go
	go run ./scripts/local-cluster -fetch

need-go:
	$(call need,go,see https://go.dev/doc/install)

need-test-tools:
	$(call need,javac,apt-get install default-jdk-headless (or brew install openjdk))
	$(call need,jq,apt-get install jq (or brew install jq))
	$(call need,man,apt-get install man-db)
