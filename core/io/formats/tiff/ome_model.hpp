#pragma once

#include <map>

#include "data/dtype.hpp"
#include "io/format.hpp"
#include "io/xml.hpp"

// Between a geometry and OME-XML.

namespace voxmill::internal::io {

// From an AcquisitionMode and an IlluminationType, which CZI has too.
std::optional<Modality> ome_modality(std::string_view mode, std::string_view illumination);

class OmeAnnotations {
 public:
  explicit OmeAnnotations(const Xml& root);

  // Those that an element refers to.
  std::vector<Xml> of(const Xml& element) const;

 private:
  std::map<std::string, Xml> by_id_;
};

// Fills in the acquisition and the names of the channels.
void describe_ome_optics(const Xml& root, const Xml& image, Geometry& geometry);
// Fills in all but the shape. `z_step` planes of the XML make one step along z.
void describe_from_ome(const Xml& root, const Xml& image, Index z_step, Geometry& geometry,
                       const Input& input);

// For pages in the order z, c within each time point.
std::string ome_xml(const Geometry& geometry, DType dtype);

}  // namespace voxmill::internal::io
