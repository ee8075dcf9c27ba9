version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, unconvert, unparam, usetesting]
  settings:
    errcheck:
      # Closing what was only read cannot lose data; writes end in Commit or Sync.
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    rules:
      - linters: [errcheck]
        source: 'defer .*\.Close\(\)'
formatters:
  enable: [gofmt]
