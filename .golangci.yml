version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nilerr, revive, rowserrcheck, unconvert, unparam]
  settings:
    misspell:
      locale: UK
      mode: restricted
    # Imports point down the table in docs/development.md. Each rule names who may not import a layer.
    depguard:
      rules:
        cli:
          files: ["**/internal/web/*.go", "**/internal/console/*.go", "**/internal/store/*.go", "**/internal/fetch/*.go", "**/internal/openai/*.go", "**/internal/slack/*.go", "**/internal/spark/*.go", "**/internal/sim/*.go", "**/internal/campaignfile/*.go", "**/internal/engine/*.go", "**/internal/learn/*.go", "**/internal/decide/*.go", "**/internal/creative/*.go", "**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/cli
        web:
          files: ["**/internal/store/*.go", "**/internal/fetch/*.go", "**/internal/openai/*.go", "**/internal/slack/*.go", "**/internal/spark/*.go", "**/internal/sim/*.go", "**/internal/campaignfile/*.go", "**/internal/engine/*.go", "**/internal/learn/*.go", "**/internal/decide/*.go", "**/internal/creative/*.go", "**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/web
            - pkg: github.com/adloop/adloop/internal/console
        store:
          files: ["**/internal/sim/*.go", "**/internal/campaignfile/*.go", "**/internal/engine/*.go", "**/internal/learn/*.go", "**/internal/decide/*.go", "**/internal/creative/*.go", "**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/store
            - pkg: github.com/adloop/adloop/internal/fetch
            - pkg: github.com/adloop/adloop/internal/openai
            - pkg: github.com/adloop/adloop/internal/slack
            - pkg: github.com/adloop/adloop/internal/spark
        sim:
          files: ["**/internal/engine/*.go", "**/internal/learn/*.go", "**/internal/decide/*.go", "**/internal/creative/*.go", "**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/sim
            - pkg: github.com/adloop/adloop/internal/campaignfile
        engine:
          files: ["**/internal/learn/*.go", "**/internal/decide/*.go", "**/internal/creative/*.go", "**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/engine
        learn:
          files: ["**/internal/decide/*.go", "**/internal/creative/*.go", "**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/learn
        decide:
          files: ["**/internal/model/*.go", "**/internal/lm/*.go", "**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/decide
            - pkg: github.com/adloop/adloop/internal/creative
        model:
          files: ["**/internal/ad/*.go", "**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/model
            - pkg: github.com/adloop/adloop/internal/lm
        ad:
          files: ["**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/ad
        bandit:
          files: ["**/internal/table/*.go", "**/internal/text/*.go", "**/internal/chart/*.go", "**/internal/vec/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/bandit
            - pkg: github.com/adloop/adloop/ope
            - pkg: github.com/adloop/adloop/ctr
            - pkg: github.com/adloop/adloop/attribution
        mathematics:
          files: ["**/bandit/*.go", "**/ope/*.go", "**/ctr/*.go", "**/ctr/c45/*.go", "**/attribution/*.go", "**/attribution/lstm/*.go", "!**/bench/**", "!$test"]
          deny:
            - pkg: database/sql
            - pkg: net/http
            - pkg: flag
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
