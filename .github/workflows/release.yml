name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - run: rustup target add {x86_64,aarch64}-unknown-linux-{gnu,musl}
      - run: packaging/release
        env:
          FIRN_RELEASE_URL: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: grep -qF " firn-${GITHUB_REF_NAME#v}-x86_64" target/archives/SHA256SUMS
      - uses: actions/upload-artifact@v4
        with:
          name: archives
          path: target/archives

  try:
    needs: build
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        image: ["debian:11", "almalinux:8", "alpine:3"]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: archives
          path: archives
      - name: Install as an ordinary user, and confine a command
        env:
          IMAGE: ${{ matrix.image }}
        run: >-
          docker run --rm --user 1000 --env HOME=/var/tmp --volume "$PWD:/firn:ro" "$IMAGE" sh -ec
          'sh /firn/archives/install.sh /firn/archives; sh /firn/packaging/confines ~/.local/bin/firn'

  publish:
    needs: try
    if: github.ref_type == 'tag'
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: archives
          path: archives
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --draft archives/*
        env:
          GH_TOKEN: ${{ github.token }}
