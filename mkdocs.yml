site_name: onnxc
site_dir: build/site
theme: readthedocs
hooks: [tools/site_pages.py]
markdown_extensions: [attr_list, tables, pymdownx.superfences]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options: { show_root_heading: true, show_source: false, show_submodules: false }
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start:
      - index.md
      - install.md
      - glossary.md
  - Guides:
      - speed.md
      - profile.md
      - quantize.md
      - precision.md
      - targets.md
      - opsets.md
      - verify.md
      - debugging.md
      - inspect.md
      - processing.md
      - edit.md
      - dynamic.md
      - layout.md
      - cutting.md
      - script.md
      - builder.md
      - steps.md
      - graphs.md
      - user-rules.md
      - ebm.md
      - switching.md
      - automation.md
  - Reference:
      - command.md
      - reference/commands.md
      - python.md
      - reference/python.md
      - reference/cpp.md
      - optimize.md
      - rules.md
      - reference/passes.md
      - folding.md
      - functions.md
      - shapes.md
      - check.md
      - formats.md
      - limits.md
      - reference/examples.md
      - changelog.md
  - For contributors:
      - contributing.md
      - architecture.md
      - contributing/targets.md
      - contributing/layout-solver.md
      - contributing/conversion.md
      - contributing/quantization.md
      - contributing/verification.md
      - random-models.md
      - benchmarks.md
      - contributing/authoring-benchmarks.md
