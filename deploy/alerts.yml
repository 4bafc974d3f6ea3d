# Prometheus rules for the servers of one database, scraped as the job "adloop". docs/operating.md says what to do about each.
groups:
  - name: adloop
    rules:
      - alert: AdloopServerDown
        expr: up{job="adloop"} == 0
        for: 1m
      - alert: AdloopStoreDown
        expr: adloop_store_up == 0
        for: 30s
      - alert: AdloopUnloggedAds
        expr: sum(rate(adloop_unlogged_total[10m])) > 0.01 * sum(rate(adloop_decision_seconds_count[10m]))
      - alert: AdloopShedding
        expr: sum(rate(adloop_shed_total[2m])) > 0
        for: 5m
      - alert: AdloopSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(adloop_decision_seconds_bucket[5m]))) > 0.1
        for: 10m
      - alert: AdloopWorkWaits
        expr: adloop_service_up{work!="serving"} == 0
        for: 30m
      - alert: AdloopNoLeader
        expr: max(adloop_leading) == 0
        for: 2m
      - alert: AdloopJobsPileUp
        expr: max(adloop_jobs) > 5000
        for: 30m
      - alert: AdloopAdsNotShown
        expr: sum(rate(adloop_decisions_total[30m])) > 1 unless sum(rate(adloop_events_total{type="impression", outcome="accepted"}[30m])) > 0
        for: 10m
