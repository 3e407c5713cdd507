#include <algorithm>

#include "base/text.hpp"
#include "io/encodings.hpp"
#include "io/formats/nrrd/axes.hpp"
#include "io/payload.hpp"
#include "io/vector_frame.hpp"

namespace voxmill::internal::io {
namespace {

// Besides names such as uint8 and uint8_t.
constexpr std::array<std::pair<DType, std::string_view>, 10> type_names{{
    {DType::int8, "signed char"},
    {DType::uint8, "uchar,unsigned char"},
    {DType::int16, "short,short int,signed short,signed short int"},
    {DType::uint16, "ushort,unsigned short,unsigned short int"},
    {DType::int32, "int,signed int"},
    {DType::uint32, "uint,unsigned int"},
    {DType::int64, "longlong,long long,long long int,signed long long,signed long long int"},
    {DType::uint64, "ulonglong,unsigned long long,unsigned long long int"},
    {DType::float32, "float"},
    {DType::float64, "double"},
}};

enum class Encoding { raw, decimal, hexadecimal, gzip, bzip2 };

struct Header {
  Fields fields;
  // The "key:=value" lines.
  Fields pairs;
  std::vector<std::string> listed_files;
  Index data_at = 0;
};

bool is_one_of(std::string_view name, std::string_view names) {
  const auto all = split(names, ',');
  return std::ranges::find(all, name) != all.end();
}

// A blank line ends the header, unless more of the header plainly follows.
bool header_goes_on(std::string following) {
  std::ranges::replace(following, '\r', '\n');
  for (const std::string_view line : split(following, '\n')) {
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t colon = line.find(':');
    return colon != std::string_view::npos &&
           is_one_of(to_lower(trim(line.substr(0, colon))),
                     "type,dimension,sizes,encoding,endian,kinds,spacings,units,labels,space,"
                     "space dimension,space directions,space origin,space units,centerings,"
                     "measurement frame,data file,datafile,byte skip,line skip");
  }
  return false;
}

Header read_header(InputFile& file) {
  Header header;
  LineReader lines(file);
  bool past_magic = false;
  while (const auto line = lines.next()) {
    header.data_at = lines.offset();
    if (line->starts_with('#') || (line->empty() && !past_magic)) continue;
    if (!std::exchange(past_magic, true)) continue;
    const std::size_t colon = line->find(':');
    if (line->empty()) {
      if (!header.fields.has("data file") && !header_goes_on(file.text(lines.offset(), 1024)))
        break;
    } else if (is_file_list(header.fields.text("data file"))) {
      header.listed_files.push_back(*line);
    } else if (colon == std::string::npos) {
      throw Error("its header has the line {:?}, which is not 'name: value'", line->substr(0, 40));
    } else if (const std::size_t mark = line->find(":=");
               mark != std::string::npos && mark < line->find(": ")) {
      if (!header.pairs.has(line->substr(0, mark)))
        header.pairs.add(line->substr(0, mark), line->substr(mark + 2));
    } else {
      header.fields.add(line->substr(0, colon), line->substr(colon + 1));
    }
  }
  return header;
}

DType read_type(const Fields& fields) {
  std::string name;
  for (const std::string_view word : words_of(fields.required("type"))) {
    name += (name.empty() ? "" : " ") + to_lower(word);
  }
  if (const auto dtype = parse_dtype(name.substr(0, name.find("_t")))) return *dtype;
  for (const auto& [dtype, names] : type_names) {
    if (is_one_of(name, names)) return dtype;
  }
  fields.reject("type", "a type of number, such as uint16 or float");
}

Encoding read_encoding(const Fields& fields) {
  const std::string name = to_lower(fields.required("encoding"));
  if (name == "raw") return Encoding::raw;
  if (is_one_of(name, "txt,text,ascii")) return Encoding::decimal;
  if (name == "hex") return Encoding::hexadecimal;
  if (is_one_of(name, "gz,gzip")) return Encoding::gzip;
  if (is_one_of(name, "bz2,bzip2")) return Encoding::bzip2;
  fields.reject("encoding", "raw, ascii, hex, gzip or bzip2");
}

std::endian read_byte_order(const Fields& fields) {
  const std::string name = to_lower(fields.required("endian"));
  if (name != "big" && name != "little") fields.reject("endian", "little or big");
  return name == "big" ? std::endian::big : std::endian::little;
}

// Finds the voxels in a file, from `start` on.
struct DataFinder {
  Encoding encoding;
  DType dtype;
  Index start;
  Index skipped_lines;
  // -1 says that the voxels end with the data.
  Index skipped_bytes;

  SourcePointer operator()(const std::shared_ptr<InputFile>& file, Index size) const {
    const SourcePointer rest = skip_bytes(file, start);
    LineReader lines(*rest);
    for (Index line = 0; line < skipped_lines; ++line) {
      if (!lines.next()) throw Error("it is cut off within the lines to be skipped");
    }
    const Index offset = start + (skipped_lines > 0 ? lines.offset() : 0);
    const auto skip = [&](const SourcePointer& data, Index length) {
      return skip_bytes(data,
                        skipped_bytes == -1 ? std::max<Index>(length - size, 0) : skipped_bytes);
    };
    if (encoding == Encoding::gzip || encoding == Encoding::bzip2) {
      const auto data = decompressed(
          file, offset, encoding == Encoding::gzip ? Compression::deflate : Compression::bzip2);
      return skip(data, skipped_bytes == -1 ? data->measure(size + mebibytes(16).count()) : 0);
    }
    const SourcePointer data = skip(skip_bytes(file, offset), file->size() - offset);
    if (encoding == Encoding::decimal) return from_decimal_text(data, dtype);
    return encoding == Encoding::hexadecimal ? from_hexadecimal_text(data) : data;
  }
};

bool recognises(const Input& input) {
  return to_lower(text_start(input.start).substr(0, 6)) == "nrrd00";
}

std::unique_ptr<VolumeReader> open(const Input& input) {
  if (!recognises(input)) throw Error("it does not start with a line such as NRRD0004");
  const auto file = std::make_shared<InputFile>(input.path);
  if (open_contents(input.path)->sequential())
    throw Error("its header is compressed too; decompress the file first");
  const Header header = read_header(*file);
  const Fields& fields = header.fields;
  NrrdAxes axes = read_nrrd_axes(fields, header.pairs, input);
  header.pairs.describe_channels(axes.geometry);
  // 3D Slicer's segmentations.
  axes.geometry.labels = axes.geometry.labels || header.pairs.has("Segment0_ID");
  const bool detached = fields.has("data file");
  const DataFinder find{read_encoding(fields), read_type(fields), detached ? 0 : header.data_at,
                        fields.integer("line skip", 0), fields.integer("byte skip", 0)};
  const bool is_text = find.encoding == Encoding::decimal || find.encoding == Encoding::hexadecimal;
  if (find.skipped_bytes < (is_text ? 0 : -1)) fields.reject("byte skip", "a number of bytes");
  const bool ordered = size_of(find.dtype) > Bytes(1) && find.encoding != Encoding::decimal;
  const std::endian byte_order = ordered ? read_byte_order(fields) : std::endian::native;
  const Index size = payload_size(axes.geometry.shape, find.dtype);
  const SourcePointer source =
      detached ? open_data_files(input, fields.text("data file"), header.listed_files, size, find)
               : find(file, size);
  return with_world_components(
      open_payload(
          {.format = "nrrd", .geometry = axes.geometry, .stored = find.dtype, .axes = axes.letters},
          {source, axes.letters, byte_order}, input),
      axes.vector_frame, input);
}

}  // namespace

extern constexpr InputFormat nrrd_input{"NRRD", ".nrrd .nhdr", recognises, open};

}  // namespace voxmill::internal::io
