#include "support/text/text.h"

#include <gmock/gmock.h>

#include "support/text/screen.h"
#include "support/text/suggest.h"
#include "support/text/table.h"

namespace scalescope {
namespace {

TEST(Table, ColumnsFitTheirCellsOrKeepAStatedWidth) {
  std::vector<TableColumn> columns{{Align::left, 0, 0}, {}, {Align::right, 4, 1}, {Align::left}};
  std::vector<TableRow> rows{{"", "none", "ms", "note"}, {"größe", "", "1.5", ""}, {"a", "", "12345", "{}"}};
  drop_empty_columns(columns, rows);
  EXPECT_EQ(table_text(columns, rows), "        ms  note\ngröße  1.5\na     12345  {}\n");
}

TEST(Table, ColumnsMoveCloserBeforeAFigureIsCutOff) {
  const std::string name(screen_columns - 8, 'a');
  Screen screen;
  screen.table({{Align::left, 0, 0}, {}, {}}, {{"a", "1.5", "2.5"}});
  screen.table({{Align::left, 0, 0}, {}, {}}, {{name, "1.5", "2.5"}});
  EXPECT_EQ(screen.text(), "a  1.5  2.5\n" + name + " 1.5 2.5\n");
}

TEST(Text, PrintableDisarmsEscapesAndBrokenBytes) {
  EXPECT_EQ(printable("a\x1b[2J\nb\xff\xc2\x9b"), "a?[2J?b??");
  EXPECT_EQ(printable("größe {} %s"), "größe {} %s");
  EXPECT_EQ(printable("ääää", 2), "ää...");
}

TEST(Text, FormatsThreeSignificantDigits) {
  EXPECT_EQ(format_duration(850), "850 ns");
  EXPECT_EQ(format_duration(999'700), "1.00 ms");
  EXPECT_EQ(format_duration(180e6), "180 ms");
  EXPECT_EQ(format_bytes(64e6), "64.0 MB");
  EXPECT_EQ(format_count(1'234'567), "1,234,567");
}

TEST(Suggest, PrefersAPartOfANameToAMisspelling) {
  EXPECT_EQ(nearest("tower", {"power", "tower-alternation"}), "tower-alternation");
  EXPECT_EQ(nearest("Convv", {"concat", "conv", "dense"}), "conv");
  EXPECT_EQ(unknown_choice("layer", "rlu", {"add", "relu"}),
            "unknown layer 'rlu'; the nearest is 'relu' (choices: add, relu)");
}

}  // namespace
}  // namespace scalescope
