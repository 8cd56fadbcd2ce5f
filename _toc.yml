format: jb-book
root: notebooks/index
parts:
  - caption: Start
    chapters:
      - file: notebooks/tour
      - file: book/guide/own_table
      - file: notebooks/select_features
      - file: notebooks/apply_panel
      - file: book/guide/reading_files
      - file: notebooks/selector
  - caption: Foundations
    chapters:
      - file: notebooks/foundations/subsets
      - file: notebooks/foundations/fitness
      - file: notebooks/foundations/pso
      - file: notebooks/foundations/chaos
  - caption: PSOVA1
    chapters:
      - file: notebooks/mechanisms/gaussian_leader
      - file: notebooks/mechanisms/mirroring
      - file: notebooks/mechanisms/de_repair
      - file: notebooks/mechanisms/ameliorated_signals
      - file: notebooks/mechanisms/spiral
      - file: notebooks/mechanisms/psova1
  - caption: PSOVA2
    chapters:
      - file: notebooks/mechanisms/exemplar_breeding
      - file: notebooks/mechanisms/coefficients
      - file: notebooks/mechanisms/redispatch
      - file: notebooks/mechanisms/exponential_leader
      - file: notebooks/mechanisms/psova2
  - caption: The field
    chapters:
      - file: notebooks/optimizers
      - file: notebooks/race
      - file: notebooks/own_optimizer
  - caption: Experiments
    chapters:
      - file: notebooks/experiments/xie2021
      - file: notebooks/experiments/xie2021_ablation
      - file: notebooks/experiments/xie2021_functions
      - file: notebooks/experiments/bajer2020
      - file: notebooks/experiments/crossover
      - file: notebooks/experiments/sensitivity
      - file: notebooks/experiments/verdicts
      - file: notebooks/experiments/compare_your_optimizer
  - caption: Beyond the papers
    chapters:
      - file: notebooks/experiments/default_search
      - file: notebooks/experiments/speed
      - file: notebooks/experiments/pitfalls
  - caption: Reference
    chapters:
      - file: book/reference/api
      - file: notebooks/datasets
        sections:
          - file: data/README
          - file: data/results/README
          - file: data/reported/README
      - file: book/reference/readings
      - file: book/reference/notation
      - file: book/reference/batch
      - file: book/reference/limits
      - file: book/reference/contributing
      - file: book/references
