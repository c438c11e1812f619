site_name: kgcomplete
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Home: index.md
  - Install: install.md
  - Tutorials:
      - tutorials/spreadsheet.md
      - tutorials/ontology.md
      - tutorials/biomedical.md
  - "User guide: basics":
      - guide.md
      - command-line.md
      - terms.md
  - "User guide: data":
      - files.md
      - ontologies.md
      - schema.md
      - exports.md
  - "User guide: curation":
      - probabilities.md
      - explanations.md
      - review.md
      - curation.md
      - growing.md
  - "User guide: models":
      - model.md
      - evidence.md
      - text.md
      - parser.md
      - paper.md
      - large-graphs.md
      - saving.md
  - Gallery:
      - gallery.md
  - Reference:
      - api.md
  - Benchmarks:
      - Overview: benchmarks/index.md
      - benchmarks/accuracy.md
      - benchmarks/real-graphs.md
      - benchmarks/curation.md
      - benchmarks/paper.md
      - benchmarks/speed.md
      - benchmarks/prediction.md
      - benchmarks/scale.md
      - benchmarks/files.md
      - benchmarks/parser.md
  - Development:
      - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            heading_level: 3
            inherited_members: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
