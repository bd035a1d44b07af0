# The Makefile's targets for installing and releasing.
ifndef PACKAGING
PACKAGING := scripts/packaging

PREFIX ?= /usr/local
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
PACKAGES ?= deb rpm
DIST_FLAGS ?= -trimpath

.PHONY: dist install uninstall man bench

dist: need-go
	rm -rf dist
	set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; binary=dist/kafka_$(subst /,-,$(VERSION))_$${os}_$$arch; \
		GOOS=$$os GOARCH=$$arch CGO_ENABLED=0 go build $(DIST_FLAGS) -ldflags '-s -w -X main.version=$(VERSION)' -o $$binary ./cmd/kafka; \
		for format in $(PACKAGES); do \
			[ $$os != linux ] || $(PACKAGING)/package $$format $$binary $$arch '$(VERSION)' dist; \
		done; \
	done
	cd dist && sha256sum kafka* >SHA256SUMS

# After make build, sudo make install needs no Go on root's PATH.
bin/kafka: go.mod $(shell find cmd commands internal render wire -type f ! -name '*_test.go' ! -path '*/testdata/*')
	$(MAKE) build

install: bin/kafka
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' $(PACKAGING)/install bin/kafka

uninstall:
	DESTDIR='$(DESTDIR)' PREFIX='$(PREFIX)' $(PACKAGING)/install --remove

man: need-go
	go test ./commands -count=1 -run TestManualMatches -write-manual

bench:
	@scripts/bench $(BENCH)
endif
