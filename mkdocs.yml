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
          options:
            show_root_heading: true
            show_source: false
            show_submodules: false
            show_if_no_docstring: true
            filters: ["!^_"]
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Start:
      - index.md
      - install.md
      - switching.md
      - glossary.md
  - Faster and smaller:
      - speed.md
      - profile.md
      - quantize.md
      - precision.md
      - layout.md
  - Load on your runtime:
      - targets.md
      - opsets.md
      - user-rules.md
  - Inspect and debug:
      - inspect.md
      - shapes.md
      - verify.md
      - debugging.md
  - Change a model:
      - processing.md
      - edit.md
      - dynamic.md
      - cutting.md
      - graphs.md
  - Write a model:
      - script.md
      - builder.md
      - steps.md
      - ebm.md
  - Reference:
      - command.md
      - reference/commands.md
      - python.md
      - reference/python.md
      - reference/cpp.md
      - optimize.md
      - rules.md
      - reference/passes.md
      - formats.md
      - limits.md
      - reference/examples.md
      - changelog.md
  - For contributors:
      - contributing.md
      - architecture.md
      - contributing/targets.md
      - contributing/layout-solver.md
      - contributing/analysis.md
      - contributing/conversion.md
      - contributing/quantization.md
      - contributing/verification.md
      - random-models.md
      - benchmarks.md
      - contributing/measurements.md
      - contributing/authoring-benchmarks.md
