# Checks, tests and plans a pull request, and applies it once it is merged. It needs no key and no secret.
# requirements.txt pins the version of Data Ocean. The workflow reads these variables of the repository:
#   IDENTITY_PROVIDER  projects/NUMBER/locations/global/workloadIdentityPools/POOL/providers/PROVIDER
#   PLANNER_ACCOUNT    a service account that can only read definitions
#   DEPLOYER_ACCOUNT   deployer_account of config/environments.toml, restricted to the environment `prod`
# Without IDENTITY_PROVIDER it only checks and tests.
name: Data Ocean

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - &checkout
        uses: actions/checkout@v5
        with:
          persist-credentials: false
      - &python
        uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - &install
        run: pip install --requirement requirements.txt
      - &analyzer  # ZetaSQL, compiled for this machine, and its cached results.
        uses: actions/cache@v4
        with:
          path: |
            ~/.cache/data-ocean/analyzer
            ~/.cache/data-ocean/analysis
          key: analyzer-${{ runner.arch }}-${{ hashFiles('sql/**', 'config/**') }}
          restore-keys: analyzer-${{ runner.arch }}-
      - run: deploy generate --check
      - run: deploy format --check
      - run: deploy check --strict
      - run: deploy test

  plan:
    # A fork gets no identity token.
    if: github.event.pull_request.head.repo.full_name == github.repository && vars.IDENTITY_PROVIDER != ''
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: read
      id-token: write
    steps:
      - *checkout
      - *python
      - *install
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.IDENTITY_PROVIDER }}
          service_account: ${{ vars.PLANNER_ACCOUNT }}
      - name: Plan, and show it in the run's summary
        run: |
          deploy plan --env prod | tee plan.txt
          sed 's/^/    /' plan.txt >> "$GITHUB_STEP_SUMMARY"
          if grep -q '^! ' plan.txt; then echo "::error::An apply would refuse this change."; exit 1; fi

  apply:
    if: github.event_name == 'push' && vars.IDENTITY_PROVIDER != ''
    needs: test
    runs-on: ubuntu-latest
    timeout-minutes: 60
    environment: prod
    concurrency: apply-prod  # Serializes applies. A running one is never cancelled.
    permissions:
      contents: read
      id-token: write
    steps:
      - *checkout
      - *python
      - *install
      - *analyzer
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.IDENTITY_PROVIDER }}
          service_account: ${{ vars.DEPLOYER_ACCOUNT }}
      - run: deploy apply --env prod --yes
