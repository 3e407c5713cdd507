name: voxmill
display_name: Voxmill
contributions:
  commands:
    - id: voxmill.read
      title: Open with Voxmill
      python_name: voxmill._napari_reader:reader_for
    - id: voxmill.operations
      title: Run an operation of Voxmill
      python_name: voxmill._napari_widget:Operations
  readers:
    - command: voxmill.read
      accepts_directories: true
      filename_patterns:
        ["*.czi", "*.nd2", "*.lif", "*.dv", "*.r3d", "*.lsm", "*.stk", "*.ims", "*.h5", "*.hdf5",
         "*.hdf", "*.xml", "*.n5", "*.zarr", "*.zarr.zip", "*.ozx", "*.tif", "*.tiff", "*.btf", "*.tf8",
         "*.nii", "*.nii.gz", "*.hdr", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.mrc", "*.mrcs",
         "*.map", "*.map.gz", "*.mrc.gz", "*.ccp4", "*.rec", "*.st", "*.ali", "*.dcm", "*.ima"]
  widgets:
    - command: voxmill.operations
      display_name: Operations
