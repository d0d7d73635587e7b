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
