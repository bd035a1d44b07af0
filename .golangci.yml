version: "2"

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - lll
    - misspell
    - nolintlint
    - revive
    - unconvert
  settings:
    depguard:
      rules:
        protocol:
          files: ["$all", "!$test", "!**/wire/**"]
          deny:
            - pkg: github.com/twmb/franz-go/pkg/kgo
              desc: only wire/ and tests speak Kafka's protocol
            - pkg: github.com/twmb/franz-go/pkg/kmsg
              desc: only wire/ and tests speak Kafka's protocol
            - pkg: github.com/twmb/franz-go/pkg/kadm
              desc: only tests use kadm, as a second opinion
        render:
          files: ["$all", "!**/commands/**", "!**/render/**"]
          deny:
            - pkg: kafka/render
              desc: only commands/ draws results; return a value to it
        flags:
          files: ["**/internal/**", "!**/commands/**"]
          deny:
            - pkg: github.com/urfave/cli
              desc: nothing below commands/ knows of flags
    lll:
      line-length: 120
      tab-width: 1
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    gocritic:
      disabled-checks:
        - ifElseChain
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-declaration

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
