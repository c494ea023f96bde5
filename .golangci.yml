version: "2"

run:
  # This allows for a cold cache on a small machine that is busy with tests too.
  timeout: 30m

linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - misspell # no locale: it finds typing errors, and accepts British and American spelling
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling # the errors of Close, Flush, Remove and printing
    rules:
      # Producers still write the fields that Substrait has deprecated.
      - path: sql/internal/substrait/
        text: "SA1019: .* in substrait/"

formatters:
  enable:
    - gofmt
    - goimports

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
