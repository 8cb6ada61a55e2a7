# The variable CORPUS_REPOSITORY names the repository that holds GSLBDNS_CORPUS's files.
# Without it, the tests that read them are skipped.
name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    container:
      image: debian:12
      # The tests make network and mount namespaces, and leave orphans for an init to reap.
      options: --privileged --init
    steps:
      - name: Install what the actions need
        run: |
          apt-get update -q
          apt-get install -qy --no-install-recommends bzip2 ca-certificates git python3-venv
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
          # The tests install the released version from the history.
          fetch-depth: 0
      - name: Fetch the corpus of published manifests
        if: vars.CORPUS_REPOSITORY
        env:
          REPOSITORY: ${{ vars.CORPUS_REPOSITORY }}
        run: git clone --depth 1 "$GITHUB_SERVER_URL/$REPOSITORY" /opt/corpus
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /usr/local/bin/micromamba
      - run: .ci/run
        env:
          GSLBDNS_CORPUS: ${{ vars.CORPUS_REPOSITORY && '/opt/corpus' || '' }}
