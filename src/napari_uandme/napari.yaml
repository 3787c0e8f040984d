name: napari-uandme
display_name: U&Me
categories: [Measurement, Visualization, IO]
contributions:
  commands:
    - id: napari-uandme.panel
      title: Analyse tracks
      python_name: napari_uandme.widgets.panel:Panel
    - id: napari-uandme.read
      title: Open tracks or saved results
      python_name: napari_uandme.layers.contributions:get_reader
    - id: napari-uandme.write
      title: Save tracks as a table
      python_name: napari_uandme.layers.contributions:write
    - id: napari-uandme.two_states
      title: Simulate two states
      python_name: napari_uandme.layers.contributions:two_states
    - id: napari-uandme.binding
      title: Simulate binding
      python_name: napari_uandme.layers.contributions:binding
    - id: napari-uandme.transport
      title: Simulate transport
      python_name: napari_uandme.layers.contributions:transport
    - id: napari-uandme.dimers
      title: Simulate dimers
      python_name: napari_uandme.layers.contributions:dimers
  widgets:
    - command: napari-uandme.panel
      display_name: Analyse tracks
  readers:
    - command: napari-uandme.read
      # No folders: napari would then ask which reader to use for every folder of images and every .zarr.
      filename_patterns:
        ["*.csv", "*.tsv", "*.txt", "*.xlsx", "*.parquet", "*.xml", "*.mat", "*.hdf5", "*.h5", "*run.json",
         "*.mdf", "*.trxyt", "*.trc", "*.trk2", "*.nd2", "*.czi", "*.lif"]
  writers:
    - command: napari-uandme.write
      display_name: Tracks table
      layer_types: [tracks]
      filename_extensions: [.csv]
  sample_data:
    - command: napari-uandme.two_states
      key: two_states
      display_name: Two states (simulated)
    - command: napari-uandme.binding
      key: binding
      display_name: Binding (simulated)
    - command: napari-uandme.transport
      key: transport
      display_name: Transport (simulated)
    - command: napari-uandme.dimers
      key: dimers
      display_name: Dimers (simulated)
