// The lines and numbers of a Matrix Market file.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/streams.hpp"

namespace sennit::io {

inline bool ends_line(char c) { return c == '\n' || c == '\r'; }
inline bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

/// Reads a file in blocks of whole lines.
class BlockReader {
 public:
  static constexpr i64 longest_line = MiB;

  explicit BlockReader(Input& input) : input_(input) {}

  /// Reads about `bytes` bytes of whole lines, which are valid until the next call. The result is
  /// empty at the end of the file. `line` is the number of the next line, for messages.
  std::string_view next(i64 bytes, i64 line);

 private:
  Input& input_;
  std::string buffer_;
  std::size_t handed_out_ = 0;
};

/// What is wrong with a line. The code that catches it adds the file's name and the line's number.
struct LineError {
  std::string cause;
};

/// Walks the words of whole lines, which may end in LF, CRLF or CR. Throws LineError.
class Words {
 public:
  explicit Words(std::string_view lines) : next_(lines.begin()), end_(lines.end()) {}

  /// Moves to the next line that has a word, and returns false if there is none.
  bool find_word();
  /// Like `find_word`, but it also skips lines of comments.
  bool find_data();
  /// Moves past the end of the line, where only a comment may be left.
  void finish_line();
  void skip_line();

  /// The next word, which is empty at the end of the line.
  std::string_view word();

  /// `what` names the number in messages.
  template <class T>
  T number(std::string_view what);

  i64 lines_passed() const { return lines_; }
  std::string_view rest() const { return {next_, end_}; }

 private:
  void skip_blanks() {
    while (is_blank(*next_)) ++next_;
  }

  const char* next_;
  const char* end_;
  i64 lines_ = 0;
};

}  // namespace sennit::io
