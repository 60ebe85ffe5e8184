version: "2"
run:
  build-tags: [software]
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    lll:
      line-length: 140
      tab-width: 4
    depguard:
      rules:
        real-clusters-only:
          deny:
            - {pkg: sigs.k8s.io/controller-runtime/pkg/client/fake, desc: test against a real API server}
            - {pkg: k8s.io/client-go/kubernetes/fake, desc: test against a real API server}
        api-and-tenant-stand-alone:
          files: ["**/api/**", "**/tenant/*.go", "!$test"]
          list-mode: lax
          allow: [nestling.example/nestling/api]
          deny:
            - {pkg: nestling.example/nestling, desc: these packages import nothing else of ours}
        agent-is-apart-from-the-manager:
          files: ["**/agent/**", "!$test"]
          list-mode: lax
          allow:
            - nestling.example/nestling/agent
            - nestling.example/nestling/internal/patch
            - nestling.example/nestling/internal/serve
            - nestling.example/nestling/tenant
          deny:
            - {pkg: nestling.example/nestling, desc: the agent shares only package tenant and a few small libraries with the manager}
        shared-code-is-below-its-users:
          files: ["${base-path}/internal/**", "!$test"]
          list-mode: lax
          allow: [nestling.example/nestling/api, nestling.example/nestling/config, nestling.example/nestling/internal, nestling.example/nestling/tenant]
          deny:
            - {pkg: nestling.example/nestling, desc: "the top internal/ imports only api, config and tenant"}
        controllers-are-apart:
          files: ["${base-path}/manager/*/**", "${base-path}/certs/**", "${base-path}/controlplane/**"]
          deny:
            - {pkg: nestling.example/nestling/cli$, desc: only package manager and the command line join the controllers}
            - {pkg: nestling.example/nestling/controlplane$, desc: only package manager and the command line join the controllers}
            - {pkg: nestling.example/nestling/manager$, desc: only package manager and the command line join the controllers}
            - {pkg: nestling.example/nestling/manager/access$, desc: only package manager and the command line join the controllers}
            - {pkg: nestling.example/nestling/manager/addons$, desc: only package manager and the command line join the controllers}
            - {pkg: nestling.example/nestling/manager/cluster$, desc: only package manager and the command line join the controllers}
            - {pkg: nestling.example/nestling/manager/pools$, desc: only package manager and the command line join the controllers}
        manager-is-apart-from-the-agent:
          files: ["!**/agent/**", "!**/cli/*.go", "!**/integration/**", "!$test"]
          deny:
            - {pkg: nestling.example/nestling/agent, desc: the manager shares only package tenant with the agent}
        sandbox-is-for-people-and-tests:
          files: ["!**/sandbox/**", "!**/cli/*.go", "!**/e2e/**", "!**/integration/**", "!**/hack/kind/**", "!**/hack/conformance/**", "!**/hack/programs/**"]
          deny:
            - {pkg: nestling.example/nestling/sandbox, desc: "only the command line, the runners in hack and tests import the sandbox"}
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # A marker cannot be broken.
      - {linters: [lll], source: '// \+kubebuilder:'}
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
