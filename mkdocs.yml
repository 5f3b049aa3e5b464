site_name: pylm
site_description: R's lm() and the regression around it, for Python
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
markdown_extensions:
  - tables
  - fenced_code
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
            show_source: false
            show_root_heading: true
            show_bases: false
            inherited_members: true
            filters: ["!^_", "!^(of|printout)$"]
            members_order: alphabetical
