# `make demo` and `make test` install what they need; see scripts/setup.sh.

RELEASE ?= 0.1.0
LDFLAGS := -s -w -X ptitrace/format.Release=$(RELEASE)
export CGO_ENABLED := 0

.PHONY: build demo test test-all lint bench dist test-dist clean

build: ## bin/ptirec, with the shim ready-made inside it, and bin/ptian
	go run ./record/shim/build -o record/shim/prebuilt
	go build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

demo: build ## record a matrix multiply and print its report
	@scripts/demo.sh

# A test whose package could not be installed skips and names it.
test: ## the tests that need only a few distribution packages
	@scripts/setup.sh test || true
	go test -count=1 ./...

test-all: ## also real programs, other runtimes and slow tests
	@scripts/setup.sh test-all || true
	PTITRACE_TEST_ALL=1 go test -count=1 -timeout 30m ./...

lint: ## linters and type checkers for every language
	@scripts/setup.sh lint
	scripts/lint.sh

clean:
	rm -rf bin dist .cache
