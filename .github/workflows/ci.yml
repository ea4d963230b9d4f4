name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  everything:
    name: Lint, types and the real clients
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/cache@v4
        with:
          path: ~/.cache/agentlog-dev/npm
          key: clients-${{ runner.os }}-${{ hashFiles('tests/clients/package.json') }}
      - name: Let the tests give each client a private network
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  platforms:
    name: Python ${{ matrix.python }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.9", "3.13"]
    steps:
      - name: Keep the line ends of recorded samples
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          # The last is the default, and runs hatch, which needs 3.10 or later.
          python-version: |
            ${{ matrix.python }}
            3.12
      - run: pip install "hatch>=1.18"
      - run: hatch run all.py${{ matrix.python }}:test -m "not client"

  clickhouse:
    name: A real ClickHouse server
    runs-on: ubuntu-latest
    timeout-minutes: 20
    services:
      clickhouse:
        image: clickhouse/clickhouse-server:latest
        env:
          CLICKHOUSE_SKIP_USER_SETUP: "1"
        ports: ["8123:8123"]
        options: --health-cmd "wget -qO- 127.0.0.1:8123/ping" --health-interval 2s --health-retries 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: pip install "hatch>=1.18"
      - run: hatch run test tests/clickhouse
        env:
          TEST_CLICKHOUSE: clickhouse://default@127.0.0.1:8123
