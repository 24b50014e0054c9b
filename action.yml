name: wheeltapper
description: Checks a pull request's native Python wheels and CMake changes, and keeps one comment on it
branding:
  icon: disc
  color: blue

inputs:
  token:
    description: Needs actions and contents read, and checks and pull-requests write; statuses write is optional
    default: ${{ github.token }}
  offline:
    description: Set to true to ask no package index
    default: "false"

outputs:
  verdict:
    description: pass, broken-trunk, fail, pending or incomplete; empty if the event led to no review
    value: ${{ steps.review.outputs.verdict }}

runs:
  using: composite
  steps:
    # A policy that requires pinned actions covers this one too.
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.11"
        update-environment: false

    # From the action's own folder and in isolated mode, so that nothing in the workspace is imported.
    # Without `update-environment`, Python does not find its own library in a container or on a self-hosted runner.
    - name: Install wheeltapper
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/wheeltapper"
        "$RUNNER_TEMP/wheeltapper/bin/pip" install --quiet --disable-pip-version-check --no-compile -c requirements.txt .

    - id: review
      name: Review
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        GITHUB_TOKEN: ${{ inputs.token }}
        WHEELTAPPER_OFFLINE: ${{ inputs.offline == 'true' && '1' || '0' }}
      run: |
        export LD_LIBRARY_PATH="${PYTHON%/*/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$RUNNER_TEMP/wheeltapper/bin/wheeltapper" action
