# The sandbox builds its programs with these settings too, so that all share Go's build cache.
export CGO_ENABLED := 0
export GOFLAGS += -trimpath

GOLANGCI_LINT ?= golangci-lint
VERSION ?= v0.3.0
IMAGE ?= nestling.example/nestling
PLATFORMS ?= linux/amd64 linux/arm64 darwin/arm64
DIST ?= dist
FUZZTIME ?= 1m
FAULTS ?= 200
SEED ?= 1
TENANTS ?= 1000
PLACES ?= host,tenant
NODE_IMAGE ?= kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48
KIND = go run ./hack/kind -node-image='$(NODE_IMAGE)' $(if $(STAND_INS),-stand-ins)
# make lint runs all of go vet. go test would run a part of it, and analyse every dependency again for each set of flags.
TEST = go test -vet=off
# -race would also check each unsafe pointer, and only dependencies have any.
RACE = -race -gcflags='all=-dwarf=false -d=checkptr=0'
RACE_TEST = CGO_ENABLED=1 $(TEST) $(RACE) -count=1 -v -run='$(value RUN)'
# Each of these has a host to itself, or waits for credentials to expire.
LONG_TESTS = ^Test(ATenantOutlivesItsTokens|EveryClientWakes|VisitorsKeep|SleepIsLikeAReboot|DedicatedNodes|TenantsWorkOnTwoNodes|ATenantOutlastsAnUpgradeOfNestling|AReleaseInstalls|DemoWorksAfterGoInstall)
E2E = $(TEST) ./e2e -count=1 -v -timeout=2h -parallel=5 -kubernetes='$(KUBERNETES)'
UNIT_PACKAGES = $(shell go list ./... | grep -v -e '/e2e$$' -e /integration)

.DEFAULT_GOAL := help
.PHONY: help build build-linux build-race demo demo-kind down-kind programs test unit integration e2e e2e-long e2e-kind differential bench scale conformance software faults fuzz generate lint release clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/nestling
	@echo "Building bin/nestling; the first time takes a few minutes"
	go build -ldflags='-s -w' -o bin/nestling .

demo: build ## Start a host, create a tenant and run a pod in it (Linux, root)
	bin/nestling demo

demo-kind: build build-linux ## Start a kind cluster and create a tenant in it (needs Docker, and no root)
	$(KIND) demo

down-kind: ## Remove that cluster
	$(KIND) down

build-linux:
	GOOS=linux go build -ldflags='-s -w' -o bin/linux/nestling .

# This compiles nearly all that the integration suite imports, and links nothing.
build-race:
	CGO_ENABLED=1 go build $(RACE) ./test/integration/internal/host

programs: ## Build the sandbox's larger programs now, and not when a test first needs them
	go run ./hack/programs

test: unit integration e2e ## Run every test but the long suites below

unit: ## Run the quick tests, which need no cluster
	@$(TEST) $(UNIT_PACKAGES)

integration: build ## Run the tests that need API servers but no container or root; takes RUN, SEQUENCES and SEED
	$(RACE_TEST) ./agent/internal/integration
	$(RACE_TEST) ./test/integration -timeout=3h -parallel=6 -sequences=$(or $(SEQUENCES),6) -seed=$(SEED)

e2e: build ## Run the end-to-end tests; KUBERNETES=1.37 picks the host, and RUN=regexp some tests
	$(E2E) $(if $(value RUN),-run='$(value RUN)',-skip='$(LONG_TESTS)')

e2e-long: build ## Run those that take long or need a host to themselves: real expiry, every way to wake, visitors, a reboot, dedicated nodes, two nodes, an upgrade with a move, a release and the demo
	$(E2E) -run='$(LONG_TESTS)' -sequences=20

e2e-kind: build build-linux ## Run them on a kind cluster of NODE_IMAGE (needs Linux and Docker)
	$(KIND) test

differential: build ## Compare a tenant with the plain host in SEQUENCES random sequences (200), from SEED on
	go test ./e2e -count=1 -v -timeout=3h -parallel=12 -run=InRandomSequences -sequences=$(or $(SEQUENCES),200) -seed=$(SEED)

bench: build ## Run the benchmarks, and write bin/bench.md and bin/bench.svg; RUN=regexp picks some
	go test ./e2e -count=1 -v -timeout=2h -run='^$$' -bench='$(or $(value RUN),.)' -benchtime=1x -report='$(CURDIR)/bin/bench' $(if $(SHORT),-short)

scale: ## Run one manager against TENANTS sleeping tenants, a tenth of them and the last release, and time its return after an outage of the host
	go test ./test/integration -count=1 -v -timeout=2h -run='^$$' -bench='Outage|Scale' -benchtime=1x -tenants=$(TENANTS)

conformance: build ## Run Kubernetes' conformance tests on a host and in a tenant; RUN=regexp picks some, RESUME=1 leaves out what has passed, PLACES=dedicated runs them on a tenant's own nodes
	go run ./hack/conformance -places='$(PLACES)' -run='$(value RUN)' $(if $(RESUME),-resume)

software: build ## Install CloudNativePG, Tekton, Traefik and metrics-server in tenants, and do their first tutorials; takes RUN
	go test ./e2e -tags=software -count=1 -v -timeout=2h -parallel=4 -run='^TestSoftware$$/$(value RUN)'

faults: build ## Run the fault test with FAULTS faults in the order of SEED
	go test ./e2e -count=1 -v -timeout=3h -run=TestDisruptions/faults -faults=$(FAULTS) -seed=$(SEED)

fuzz: ## Fuzz each parser for FUZZTIME; the quick tests do a short seeded run
	for package in ./tenant ./internal/manifest ./agent/internal/kubelet; do go test $$package -run='^$$' -fuzz=. -fuzztime=$(FUZZTIME) || exit; done

generate: ## Write the CRDs, the deep-copy code and the API reference
	go tool controller-gen object crd paths=./api/... output:crd:dir=config/crd
	go run ./hack/apidocs > docs/api.md

lint: ## Run golangci-lint, which includes go vet, on all code
	$(GOLANGCI_LINT) run ./...
	for module in coredns etcd kube router; do \
		copy=$$(mktemp -d) && cp -R sandbox/programs/_src/$$module/. $$copy && \
		(cd $$copy && mv module.mod go.mod && mv module.sum go.sum && \
			$(GOLANGCI_LINT) run --config $(CURDIR)/.golangci.yaml ./...) && rm -r $$copy || exit; \
	done

release: ## Write a release to dist/; takes VERSION, IMAGE, PLATFORMS and PUSH=1
	go run ./hack/release -version='$(VERSION)' -image='$(IMAGE)' -platforms='$(PLATFORMS)' -dir='$(DIST)' $(if $(PUSH),-push)

clean: ## Remove what the build wrote
	rm -rf bin dist
