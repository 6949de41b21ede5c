# The LDP paper's experiment, on Chopin mazurkas labelled by the annotators of the DCML corpus:
#   snakemake --cores 2 --configfile workflow/configs/mazurkas.yaml -- mazurkas
corpora:
  - name: mazurkas
    layout: dcml
    git: https://github.com/DCMLab/chopin_mazurkas  # For a copy on disk, put `folder:` for these two lines.
    commit: 5931135e614985023b96de2a291c74b7ef90b287
    include:
      [BI60-2*, BI61-3*, BI77-1*, BI89-1*, BI93-2*, BI115-2*, BI126-3*, BI145-2*, BI157-1*, BI162-1*, BI168op*]

mazurkas:
  enabled: true
