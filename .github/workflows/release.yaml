# Runs for a tag such as v0.2.0. Needs the variables REGISTRY (HOST/PATH) and REGISTRY_USER, and
# the secret REGISTRY_PASSWORD.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  checks:
    uses: ./.github/workflows/checks.yaml

  release:
    needs: checks
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: write
    env:
      REGISTRY: ${{ vars.REGISTRY }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: azure/setup-helm@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3

      - name: Build the wheel and the chart
        run: |
          pipx run build
          sed -i "s|^  repository: gslbdns$|  repository: ${REGISTRY:?}/gslbdns|" charts/gslbdns/values.yaml
          helm package charts/gslbdns --destination chart
          # These are absent if the tag is not the version.
          ls "dist/gslbdns-${GITHUB_REF_NAME#v}.tar.gz" "chart/gslbdns-${GITHUB_REF_NAME#v}.tgz"

      - name: Push the image and the chart
        env:
          REGISTRY_USER: ${{ vars.REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          helm registry login "${REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          docker buildx build --platform linux/amd64,linux/arm64 --push \
            --tag "$REGISTRY/gslbdns:${GITHUB_REF_NAME#v}" .
          helm push chart/*.tgz "oci://$REGISTRY/charts"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/* chart/*
