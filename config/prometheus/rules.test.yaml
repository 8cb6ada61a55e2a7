# promtool test rules config/prometheus/rules.test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a host with no healthy site alerts once, but not from a replica that is starting
    interval: 1m
    input_series:
      - {series: 'gslbdns_ready{instance="a"}', values: 1x9}
      - {series: 'gslbdns_ready{instance="b"}', values: 1x9}
      - {series: 'gslbdns_ready{instance="new"}', values: 0x9}
      - {series: 'gslbdns_host_mode{instance="a", host="shop", mode="FailOpen"}', values: _ 1 stale}
      - {series: 'gslbdns_host_mode{instance="a", host="shop", mode="Empty"}', values: _ _ 1 stale}
      - {series: 'gslbdns_host_mode{instance="b", host="shop", mode="Empty"}', values: _ _ 1 stale}
      - {series: 'gslbdns_host_mode{instance="a", host="www", mode="Standby"}', values: 1x9}
      - {series: 'gslbdns_host_mode{instance="new", host="api", mode="Empty"}', values: 1x9}
    alert_rule_test:
      - {alertname: GslbdnsNoHealthySite, eval_time: 1m}
      - alertname: GslbdnsNoHealthySite
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, host: shop}
            exp_annotations:
              summary: shop has no healthy, undrained site.
              description: "Run: gslbdns explain 'shop'"
      - {alertname: GslbdnsNoHealthySite, eval_time: 3m}

  - name: a standby, or a last resort, alerts after ten minutes
    interval: 1m
    input_series:
      - {series: 'gslbdns_ready{instance="a"}', values: 1x10}
      - {series: 'gslbdns_host_mode{instance="a", host="shop", mode="Standby"}', values: 1x4 stale}
      - {series: 'gslbdns_host_mode{instance="a", host="shop", mode="LastResort"}', values: _x5 1x5}
      - {series: 'gslbdns_host_mode{instance="a", host="www", mode="Normal"}', values: 1x10}
    alert_rule_test:
      - {alertname: GslbdnsOnStandby, eval_time: 9m}
      - alertname: GslbdnsOnStandby
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, host: shop}
            exp_annotations:
              summary: shop is served by a standby site.
              description: "Run: gslbdns explain 'shop'"

  - name: four failovers are flapping, but three seen by two replicas are not
    interval: 1m
    input_series:
      - {series: 'gslbdns_failovers_total{instance="a", host="shop"}', values: 0x15 1 2 3 4x20}
      - {series: 'gslbdns_failovers_total{instance="a", host="www"}', values: 0x15 1 2 3x20}
      - {series: 'gslbdns_failovers_total{instance="b", host="www"}', values: 7x15 8 1 2x20}
    alert_rule_test:
      - alertname: GslbdnsFlapping
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, host: shop}
            exp_annotations:
              summary: Sites keep leaving and rejoining the answers of shop.
              description: "Run: gslbdns explain 'shop'"
      - {alertname: GslbdnsFlapping, eval_time: 35m}

  - name: a clone alerts once for each cluster that sees it, and names both installations
    interval: 1m
    input_series:
      - {series: 'gslbdns_duplicate_installation{instance="a", tag="eu", speaking="1f", other="9c"}', values: 1x3 stale}
      - {series: 'gslbdns_duplicate_installation{instance="b", tag="eu", speaking="1f", other="9c"}', values: 1x3 stale}
    alert_rule_test:
      - {alertname: GslbdnsDuplicateInstallation, eval_time: 0m}
      - alertname: GslbdnsDuplicateInstallation
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, tag: eu, speaking: 1f, other: 9c}
            exp_annotations:
              summary: Two installations use the tag eu.
              description: 1f counts, and 9c is ignored.
      - {alertname: GslbdnsDuplicateInstallation, eval_time: 5m}

  - name: a lasting disagreement alerts, and a passing one does not
    interval: 1m
    input_series:
      - {series: 'gslbdns_disagreeing_replicas{instance="a", peer="us"}', values: 2x5}
      - {series: 'gslbdns_disagreeing_replicas{instance="a", peer="ap"}', values: 1 1 0 1 1 1}
    alert_rule_test:
      - alertname: GslbdnsNameserversDisagree
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, peer: us}
            exp_annotations:
              summary: A nameserver in us gives other answers than one here.
              description: Compare the zones, peers and versions in the two clusters.

  - name: a lost peer stays lost when a restart makes it unknown
    interval: 1m
    input_series:
      - {series: 'gslbdns_peer_state{cluster="eu", pod="a", peer="us", state="lost"}', values: 1 1 stale}
      - {series: 'gslbdns_peer_state{cluster="eu", pod="b", peer="us", state="unknown"}', values: _ _ 1}
      - {series: 'gslbdns_peer_state{cluster="eu", pod="a", peer="ap", state="lost"}', values: 0x2}
      - {series: 'gslbdns_peer_state{cluster="eu", pod="a", peer="ap", state="heard"}', values: 1x2}
    alert_rule_test:
      - {alertname: GslbdnsPeerLost, eval_time: 1m}
      - alertname: GslbdnsPeerLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu, peer: us}
            exp_annotations:
              summary: The cluster us is not heard.
              description: "Run: gslbdns get peers"

  - name: a lost source and saved state are both stale
    interval: 1m
    input_series:
      - {series: 'gslbdns_source_stale{instance="a"}', values: 1x5}
      - {series: 'gslbdns_saved_state_in_use{instance="a"}', values: 1x5}
      - {series: 'gslbdns_source_stale{instance="b"}', values: 0x5}
      - {series: 'gslbdns_saved_state_in_use{instance="b"}', values: 1x5}
      - {series: 'gslbdns_source_stale{instance="c"}', values: 1 1 0x3}
    alert_rule_test:
      - alertname: GslbdnsStaleState
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a answers from the last known state.
              description: "Run: gslbdns get info"
          - exp_labels: {severity: warning, instance: b}
            exp_annotations:
              summary: b answers from the last known state.
              description: "Run: gslbdns get info"

  - name: a drain is forgotten after a day
    interval: 1m
    input_series:
      - series: 'gslbdns_drain_start_timestamp_seconds{instance="a", drain="eu/ops/move", site="eu"}'
        values: -86250x5
    alert_rule_test:
      - {alertname: GslbdnsDrainForgotten, eval_time: 2m}
      - alertname: GslbdnsDrainForgotten
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning, drain: eu/ops/move, site: eu}
            exp_annotations:
              summary: The site eu has been drained for over a day.
              description: End the drain eu/ops/move if its work is done.

  - name: a certificate alerts in its last 14 days, until every replica has the new one
    interval: 1m
    input_series:
      - {series: 'gslbdns_certificate_expiry_timestamp_seconds{instance="a"}', values: 1209690x18 9999999}
      - {series: 'gslbdns_certificate_expiry_timestamp_seconds{instance="b"}', values: 9999999x19}
    alert_rule_test:
      - {alertname: GslbdnsCertificateExpiring, eval_time: 16m}
      - alertname: GslbdnsCertificateExpiring
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The fleet certificate, or its CA, has less than 14 days left.
              description: Renew it, or this cluster will lose its links to the others.
      - {alertname: GslbdnsCertificateExpiring, eval_time: 19m}

  - name: a replica that is dead or unready is down, but another program is not ours
    interval: 1m
    input_series:
      - {series: 'up{instance="dead"}', values: 1 0x9}
      - {series: 'gslbdns_build_info{instance="dead", tag="eu", version="1"}', values: 1 stale}
      - {series: 'up{instance="unready"}', values: 1x9}
      - {series: 'gslbdns_ready{instance="unready"}', values: 1 0x9}
      - {series: 'up{instance="other"}', values: 0x9}
    alert_rule_test:
      - {alertname: GslbdnsReplicaDown, eval_time: 5m}
      - alertname: GslbdnsReplicaDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical, instance: dead}
            exp_annotations:
              summary: dead is not ready, or cannot be scraped.
              description: Read the replica's log.
          - exp_labels: {severity: critical, instance: unready}
            exp_annotations:
              summary: unready is not ready, or cannot be scraped.
              description: Read the replica's log.

  - name: a config file that is not in force alerts
    interval: 1m
    input_series:
      - {series: 'gslbdns_config_current{instance="a"}', values: 0x5}
      - {series: 'gslbdns_config_current{instance="b"}', values: 0 1x5}
    alert_rule_test:
      - alertname: GslbdnsConfigRejected
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is not running its config file as it stands.
              description: "Run: gslbdns get info"

  - name: a lost standby alerts once after ten minutes, but not a brief loss or a starting replica
    interval: 1m
    input_series:
      - {series: 'gslbdns_ready{instance="a"}', values: 1x12}
      - {series: 'gslbdns_ready{instance="b"}', values: 1x12}
      - {series: 'gslbdns_ready{instance="new"}', values: 0x12}
      - {series: 'gslbdns_host_standby_lost{instance="a", host="shop"}', values: 1x4 stale}
      - {series: 'gslbdns_host_standby_lost{instance="b", host="shop"}', values: _x3 1x7 stale}
      - {series: 'gslbdns_host_standby_lost{instance="a", host="www"}', values: 1x8 stale}
      - {series: 'gslbdns_host_standby_lost{instance="new", host="api"}', values: 1x12}
    alert_rule_test:
      - {alertname: GslbdnsStandbyLost, eval_time: 9m}
      - alertname: GslbdnsStandbyLost
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, host: shop}
            exp_annotations:
              summary: shop has no site left to fail over to.
              description: "Run: gslbdns explain 'shop'"
      - {alertname: GslbdnsStandbyLost, eval_time: 11m}

  - name: a fault that lasts and a task that keeps failing alert, but passing ones do not
    interval: 1m
    input_series:
      - {series: 'gslbdns_faults{instance="lasting"}', values: 1x7 2x9}
      - {series: 'gslbdns_object_faults{instance="lasting"}', values: 0x17}
      - {series: 'gslbdns_faults{instance="tenant"}', values: 1x17}
      - {series: 'gslbdns_object_faults{instance="tenant"}', values: 1x17}
      - {series: 'gslbdns_faults{instance="passing"}', values: 1x13 0x3}
      - {series: 'gslbdns_faults{instance="failing"}', values: 0x17}
      - {series: 'gslbdns_task_failures_total{instance="failing", task="writer"}', values: 1+1x17}
      - {series: 'gslbdns_task_failures_total{instance="once", task="writer"}', values: 1 2x16}
    alert_rule_test:
      - {alertname: GslbdnsInvalidObject, eval_time: 14m}
      - alertname: GslbdnsInvalidObject
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An object is invalid, or its records are refused.
              description: "Run: gslbdns get info"
      - {alertname: GslbdnsReplicaFault, eval_time: 14m}
      - alertname: GslbdnsReplicaFault
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: lasting}
            exp_annotations:
              summary: lasting has a lasting fault.
              description: "Run: gslbdns get info. If it lists no fault, read the replica's log."
          - exp_labels: {severity: warning, instance: failing}
            exp_annotations:
              summary: failing has a lasting fault.
              description: "Run: gslbdns get info. If it lists no fault, read the replica's log."

  - name: an aborted ramp, an exhausted fence, a setting that is not honoured and a silent voter
    interval: 1m
    input_series:
      - {series: 'gslbdns_ready{instance="a"}', values: 1x12}
      - {series: 'gslbdns_ready{instance="new"}', values: 0x12}
      - {series: 'gslbdns_ramp_aborted{instance="a", drain="eu/gslbdns/d", site="eu"}', values: 0 1x11}
      - {series: 'gslbdns_host_steering_warning{instance="a", host="pay", reason="FenceExhausted"}', values: 1x12}
      - {series: 'gslbdns_host_steering_warning{instance="new", host="api", reason="FenceExhausted"}', values: 1x12}
      - {series: 'gslbdns_host_steering_warning{instance="a", host="db", reason="NotHonoured"}', values: 1x12}
      - {series: 'gslbdns_voter_heard{instance="a", peer="vm"}', values: 0x12}
      - {series: 'gslbdns_voter_heard{instance="a", peer="us"}', values: 0x3 1x8}
    alert_rule_test:
      - {alertname: GslbdnsRampAborted, eval_time: 0m}
      - alertname: GslbdnsRampAborted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, drain: eu/gslbdns/d, site: eu}
            exp_annotations:
              summary: The ramp of eu has returned to its start.
              description: The status of the Drain eu/gslbdns/d says why.
      - alertname: GslbdnsFenceExhausted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, host: pay}
            exp_annotations:
              summary: A strict region of pay has no usable site.
              description: "Run: gslbdns explain 'pay'"
      - {alertname: GslbdnsSettingNotHonoured, eval_time: 9m}
      - alertname: GslbdnsSettingNotHonoured
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, host: db}
            exp_annotations:
              summary: A nameserver may not honour the settings of db.
              description: "Run: gslbdns explain 'db'"
      - alertname: GslbdnsVoterUnheard
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, peer: vm}
            exp_annotations:
              summary: vm casts no vote on active sites.
              description: "Run there: gslbdns get info"

  - name: a parent zone that stays out of date alerts, but one that is mended does not
    interval: 1m
    input_series:
      - {series: 'gslbdns_delegation_drift{instance="a", zone="stale.example.com"}', values: 1x16}
      - {series: 'gslbdns_delegation_drift{instance="a", zone="mended.example.com"}', values: 1x5 0x10}
    alert_rule_test:
      - {alertname: GslbdnsDelegationDrift, eval_time: 14m}
      - alertname: GslbdnsDelegationDrift
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, zone: stale.example.com}
            exp_annotations:
              summary: The parent of stale.example.com does not delegate it as the fleet wants.
              description: "Run: gslbdns get info"

  - name: a DS that matches no key alerts once, but not from a replica that gets no queries
    interval: 1m
    input_series:
      - {series: 'gslbdns_ready{instance="a"}', values: 1x3}
      - {series: 'gslbdns_ready{instance="b"}', values: 1x3}
      - {series: 'gslbdns_ready{instance="new"}', values: 0x3}
      - {series: 'gslbdns_dnssec_ds_mismatch{instance="a", zone="bogus.test"}', values: 0 1 1 0}
      - {series: 'gslbdns_dnssec_ds_mismatch{instance="b", zone="bogus.test"}', values: 0x3}
      - {series: 'gslbdns_dnssec_ds_mismatch{instance="a", zone="secure.test"}', values: 0x3}
      - {series: 'gslbdns_dnssec_ds_mismatch{instance="new", zone="secure.test"}', values: 1x3}
    alert_rule_test:
      - {alertname: GslbdnsDnssecDsMismatch, eval_time: 1m}
      - alertname: GslbdnsDnssecDsMismatch
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, zone: bogus.test}
            exp_annotations:
              summary: No DS of bogus.test matches a key in use, so validation fails.
              description: "Run: gslbdns dnssec status"
      - {alertname: GslbdnsDnssecDsMismatch, eval_time: 3m}

  - name: keys that stay different alert, but a Secret that is being rolled out does not
    interval: 1m
    input_series:
      - {series: 'gslbdns_dnssec_keys_differ{instance="a", zone="stuck.test"}', values: 1x30}
      - {series: 'gslbdns_dnssec_keys_differ{instance="b", zone="stuck.test"}', values: 1x30}
      - {series: 'gslbdns_dnssec_keys_differ{instance="a", zone="rolled.test"}', values: 1x20 0x9}
    alert_rule_test:
      - {alertname: GslbdnsDnssecKeysDiffer, eval_time: 29m}
      - alertname: GslbdnsDnssecKeysDiffer
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, zone: stuck.test}
            exp_annotations:
              summary: The nameservers of stuck.test do not all sign with the same keys.
              description: "Run: gslbdns dnssec status"

  - name: missing keys and an ignored key file alert, but a zone that is unsigned here does not
    interval: 1m
    input_series:
      - {series: 'gslbdns_ready{instance="kept"}', values: 1x10}
      - {series: 'gslbdns_dnssec_keys{instance="kept", zone="z.test"}', values: 1x10}
      - {series: 'gslbdns_dnssec_key_file_ignored{instance="kept", zone="z.test"}', values: 1x10}
      - {series: 'gslbdns_ready{instance="new"}', values: 0x10}
      - {series: 'gslbdns_dnssec_keys{instance="new", zone="z.test"}', values: 0x10}
      - {series: 'gslbdns_dnssec_key_file_ignored{instance="new", zone="z.test"}', values: 1x4 0x5}
      - {series: 'gslbdns_dnssec_keys{instance="new", zone="loaded.test"}', values: 1x10}
      - {series: 'gslbdns_ready{instance="unsigned"}', values: 1x10}
      - {series: 'gslbdns_dnssec_keys{instance="unsigned", zone="z.test"}', values: 0x10}
      - {series: 'gslbdns_dnssec_key_file_ignored{instance="unsigned", zone="z.test"}', values: 0x10}
    alert_rule_test:
      - {alertname: GslbdnsDnssecKeysNotLoaded, eval_time: 9m}
      - alertname: GslbdnsDnssecKeysNotLoaded
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: kept, zone: z.test}
            exp_annotations:
              summary: kept has no keys for z.test, or ignores their file.
              description: "Run: gslbdns get info"
          - exp_labels: {severity: warning, instance: new, zone: z.test}
            exp_annotations:
              summary: new has no keys for z.test, or ignores their file.
              description: "Run: gslbdns get info"

  - name: a clock that is far from Prometheus's or from the fleet's alerts once, in either direction
    interval: 1m
    input_series:
      - {series: 'gslbdns_dnssec_clock_seconds{instance="ahead"}', values: 901+60x5}
      - {series: 'gslbdns_dnssec_clock_offset_seconds{instance="ahead"}', values: 901x5}
      - {series: 'gslbdns_dnssec_clock_seconds{instance="behind"}', values: -901+60x5}
      - {series: 'gslbdns_dnssec_clock_offset_seconds{instance="behind"}', values: 0x5}
      - {series: 'gslbdns_dnssec_clock_seconds{instance="apart"}', values: 0+60x5}
      - {series: 'gslbdns_dnssec_clock_offset_seconds{instance="apart"}', values: -901x5}
      - {series: 'gslbdns_dnssec_clock_seconds{instance="near"}', values: 899+60x5}
      - {series: 'gslbdns_dnssec_clock_offset_seconds{instance="near"}', values: 899x5}
    alert_rule_test:
      - {alertname: GslbdnsDnssecClockSkew, eval_time: 4m}
      - alertname: GslbdnsDnssecClockSkew
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: ahead}
            exp_annotations:
              summary: The clock of ahead is over 15 minutes off.
              description: Check the time synchronisation of its node.
          - exp_labels: {severity: warning, instance: behind}
            exp_annotations:
              summary: The clock of behind is over 15 minutes off.
              description: Check the time synchronisation of its node.
          - exp_labels: {severity: warning, instance: apart}
            exp_annotations:
              summary: The clock of apart is over 15 minutes off.
              description: Check the time synchronisation of its node.

  - name: a DS lookup that fails for an hour alerts, but a parent with no DS does not
    interval: 1m
    input_series:
      - {series: 'gslbdns_dnssec_keys{instance="a", zone="failing.test"}', values: 1x62}
      - {series: 'gslbdns_dnssec_parent_ds{instance="a", zone="failing.test"}', values: 1 stale}
      - {series: 'gslbdns_dnssec_keys{instance="a", zone="insecure.test"}', values: 1x62}
      - {series: 'gslbdns_dnssec_parent_ds{instance="a", zone="insecure.test"}', values: 0x62}
    alert_rule_test:
      - {alertname: GslbdnsDnssecDsLookupFailing, eval_time: 60m}
      - alertname: GslbdnsDnssecDsLookupFailing
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: info, zone: failing.test}
            exp_annotations:
              summary: The DS of failing.test cannot be looked up, so a mismatch would go unseen.
              description: Check that the replicas' resolvers can resolve the parent zone.

  - name: a signing budget that stays spent alerts once, but one burst does not
    interval: 1m
    input_series:
      - {series: 'gslbdns_dns_signing_limited_total{instance="a", job="eu", listener="dns"}', values: 0+500x12 6000x8}
      - {series: 'gslbdns_dns_signing_limited_total{instance="b", job="eu", listener="dns"}', values: 0+500x12 6000x8}
      - {series: 'gslbdns_dns_signing_limited_total{instance="c", job="us", listener="dns"}', values: 0 9000x20}
    alert_rule_test:
      - {alertname: GslbdnsDnssecSigningLimited, eval_time: 10m}
      - alertname: GslbdnsDnssecSigningLimited
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: eu, listener: dns}
            exp_annotations:
              summary: Queries for unknown names exceed the signing budget.
              description: Look for a flood of random names, or raise dns.signaturesPerSecond.
      - {alertname: GslbdnsDnssecSigningLimited, eval_time: 18m}
