site_name: eigenlens
site_description: Principal component analysis that is right by default, explains itself, and watches live sensors
use_directory_urls: false
hooks: [tools/site_pages.py]
extra_css: [site.css]

theme:
  name: material
  font: false # the default fonts come from another host
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: { warn_missing_types: false }
            docstring_section_style: list
            extensions: [tools/site_docstrings.py]
            filters: ["!^_", "!^(from|to)_model$"]
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: { permalink: true, toc_depth: 3 }

validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn

nav:
  - Home: index.md
  - getting-started.md
  - Analyse a table:
      - explore.md
      - ranking.md
      - segments.md
      - surveys.md
      - spectra.md
      - soft-sensors.md
      - downstream.md
      - which-method.md
      - notebooks.md
  - Monitor a plant:
      - monitoring.md
      - history.md
      - control-room.md
      - feeds.md
  - Deploy:
      - deployment.md
      - checklist.md
      - export.md
      - scaling-out.md
  - Come from another tool:
      - from-scikit-learn.md
      - spss.md
  - Reference:
      - reference.md
      - api.md
      - reading-files.md
      - choosing-rows.md
      - gaps.md
      - choosing-k.md
      - reading-the-report.md
      - prediction.md
      - monitor-reference.md
      - signals.md
      - rolling.md
      - http-api.md
      - model-format.md
      - performance.md
      - Changelog: CHANGELOG.md
  - 中文:
      - 简介: README.zh.md
      - getting-started.zh.md
  - Develop:
      - architecture.md
      - Contributing: CONTRIBUTING.md
