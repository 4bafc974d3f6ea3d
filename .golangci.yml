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
          files: ["**/internal/{web,console,store,fetch,openai,slack,spark,sim,sample,campaignfile,engine,learn,decide,creative,model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", &mathematics "**/{bandit,ope,ctr,ctr/c45,attribution,attribution/lstm}/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/cli
        web:
          files: ["**/internal/{store,fetch,openai,slack,spark,sim,sample,campaignfile,engine,learn,decide,creative,model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/web
            - pkg: github.com/adloop/adloop/internal/console
        store:
          files: ["**/internal/{sim,sample,campaignfile,engine,learn,decide,creative,model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/store
            - pkg: github.com/adloop/adloop/internal/fetch
            - pkg: github.com/adloop/adloop/internal/openai
            - pkg: github.com/adloop/adloop/internal/slack
            - pkg: github.com/adloop/adloop/internal/spark
        sim:
          files: ["**/internal/{engine,learn,decide,creative,model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/sim
            - pkg: github.com/adloop/adloop/internal/sample
            - pkg: github.com/adloop/adloop/internal/campaignfile
        engine:
          files: ["**/internal/{learn,decide,creative,model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/engine
        learn:
          files: ["**/internal/{decide,creative,model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/learn
        decide:
          files: ["**/internal/{model,lm,ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/decide
            - pkg: github.com/adloop/adloop/internal/creative
        model:
          files: ["**/internal/{ad,table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/model
            - pkg: github.com/adloop/adloop/internal/lm
        ad:
          files: ["**/internal/{table,text,chart,vec,stats,artifact}/*.go", *mathematics, "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/internal/ad
        bandit:
          files: ["**/internal/{table,text,chart,vec,stats,artifact}/*.go", "!$test"]
          deny:
            - pkg: github.com/adloop/adloop/bandit
            - pkg: github.com/adloop/adloop/ope
            - pkg: github.com/adloop/adloop/ctr
            - pkg: github.com/adloop/adloop/attribution
        mathematics:
          files: [*mathematics, "!**/bench/**", "!$test"]
          deny:
            - pkg: database/sql
            - pkg: net/http
            - pkg: flag
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
