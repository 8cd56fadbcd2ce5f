title: Feature selection by swarm search
author: The swarmfs project
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [".*", "**/.ipynb_checkpoints", _build, build, output, README.md]

# Notebooks are committed with their outputs; `make notebooks` runs them again.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  favicon: book/_static/favicon.svg

latex:
  use_jupyterbook_latex: false

sphinx:
  local_extensions: {notebook_pages: book/_ext, site_package: book/_ext}
  recursive_update: true
  config:
    # The whole list, so that Jupyter Book adds none that needs the network, such as Thebe.
    extensions:
      - myst_nb
      - jupyter_book
      - sphinx_book_theme
      - sphinx_external_toc
      - sphinx_comments # does nothing, but Jupyter Book passes it a setting
      - sphinx_copybutton
      - sphinx_design
      - sphinx_togglebutton
      - sphinx-mathjax-offline
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinxcontrib.bibtex
      - notebook_pages
      - site_package
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_context: {default_mode: auto}
    html_theme_options:
      logo: {text: swarmfs}
      primary_sidebar_end: []
      use_download_button: false # site_package gives each notebook a plainer link
      use_fullscreen_button: false
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    bibtex_cite_id: "{key}"
    myst_heading_anchors: 3
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    # A widget is dead without a kernel: show the precomputed player that comes with it.
    nb_mime_priority_overrides:
      - [html, application/vnd.jupyter.widget-view+json, null]
    # The API page, from numpydoc docstrings.
    default_role: literal
    strip_signature_backslash: true
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_preserve_defaults: true
    napoleon_google_docstring: false
    napoleon_use_ivar: true
    napoleon_use_rtype: false
