site_name: pylm
site_description: R's lm() and the regression around it, for Python
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: "*.py"
validation:
  anchors: warn
  omitted_files: warn
nav:
  - index.md
  - Starting:
      - coming-from-r.md
      - analysis.md
      - formulas.md
      - command.md
      - learn.md
  - Data:
      - data.md
      - files.md
      - r-files.md
      - large-data.md
      - describing.md
      - tests.md
  - Models:
      - glm.md
      - anova.md
      - repeated-measures.md
      - robust-inference.md
      - panel-study.md
      - model-choice.md
  - Results:
      - printing.md
      - plots.md
      - car.md
      - mass.md
      - emmeans.md
      - broom.md
      - tables.md
      - sklearn.md
  - Beside R:
      - cross-checking.md
      - differences-from-r.md
      - solver.md
      - performance.md
  - reference.md
  - contributing.md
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
