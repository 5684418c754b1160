#include "reports/query/tables.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "reports/query/rows_text.h"
#include "reports/query/user_query.h"
#include "support/io/files.h"
#include "support/text/text.h"
#include "tests/common/files.h"
#include "tests/reports/timeline.h"
#include "trace/scope/scope_file.h"

namespace scalescope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class SqlTables {
 public:
  explicit SqlTables(const std::filesystem::path& path) : results_(path) {
    query::create_tables(database_);
    query::fill_tables(database_, results_, {});
  }

  const reports::Run& run() const { return results_.report().runs.front(); }
  /// Each row's cells, with a blank between them.
  std::vector<std::string> ask(const std::string& sql) const {
    query::UserQuery asked(database_, sql);
    std::string text;
    query::RowsAsTable table(asked.columns(), 1000, [&](std::string_view part) { text += part; });
    for (std::vector<query::Cell> row; asked.next_row(row);) table.add(row);
    table.finish();
    std::vector<std::string> rows = split(trim(text), '\n');
    rows.erase(rows.begin());
    for (std::string& row : rows) {
      std::vector<std::string> words = split(row, ' ');
      std::erase(words, "");
      row = join(words, " ");
    }
    return rows;
  }
  int64_t number(const std::string& sum, const std::string& rest) const {
    return std::stoll(ask(fmt::format("SELECT coalesce({}, 0) FROM {}", sum, rest)).at(0));
  }

 private:
  Results results_;
  query::Connection database_;
};

void expect_the_ledgers_totals(const SqlTables& tables) {
  int64_t compute_ns = 0;
  for (const reports::LedgerRow& row : tables.run().ledger) {
    const std::string own = fmt::format(" WHERE rank = {} AND device = {}", row.rank, row.device);
    EXPECT_EQ(tables.number("count(*)", "steps" + own), row.steps);
    EXPECT_EQ(tables.number("sum(total_ns)", "steps" + own), row.total_ns);
    for (const reports::Bucket bucket : reports::all_buckets)
      EXPECT_EQ(tables.number(fmt::format("sum({}_ns)", name_of(bucket)), "steps" + own),
                row.buckets_ns[bucket]);
    EXPECT_EQ(tables.number("sum(exposed_transfer_ns)", "collectives" + own),
              row.buckets_ns[reports::Bucket::transfer]);
    EXPECT_EQ(tables.number("count(*)", "collectives" + own), row.recorded.collective);
    EXPECT_EQ(tables.number("sum(kind = 'kernel')", "slices" + own), row.recorded.kernel);
    compute_ns += row.buckets_ns[reports::Bucket::compute];
  }
  EXPECT_EQ(tables.number("sum(compute_ns)", "kernels"), compute_ns);
}

class TwoRankTables : public testing::Test {
 protected:
  static constexpr std::string_view awkward = R"(a'); DROP TABLE steps; --"{0}%s)";

  /// In each of four steps, rank 1 comes 300 us late to an all-reduce of 1 MB that takes 100. Two kernels
  /// overlap.
  std::filesystem::path write_trace() const {
    Timeline t;
    for (const int32_t rank : {0, 1}) {
      t.rank(rank).steps(4, 1000, [&](int) {
        t.op("aten::linear", 0, 9);
        t.op("aten::addmm", 0, 4);
        t.device(rank).kernel({1, 10, 410 + 300 * rank});
        t.device(rank, 3).kernel({5, 310, 400}, awkward);
        t.all_reduce({20, 410 + 300 * rank, 810}, {.bytes = 1'000'000, .group_size = 2});
      });
    }
    write_scope(t.finish(), folder.path() / "run.scope");
    return folder.path() / "run.scope";
  }

  TempFolder folder;
  SqlTables tables{write_trace()};
};

TEST_F(TwoRankTables, AddUpToTheLedger) {
  expect_the_ledgers_totals(tables);
}

TEST_F(TwoRankTables, GiveKernelsByNameAndOperatorAndCountOverlapOnce) {
  EXPECT_THAT(tables.ask("SELECT name, operator, calls, total_ns, compute_ns, min_ns, max_ns FROM kernels"),
              ElementsAre("gemm aten::addmm 8 4400000 4400000 400000 700000",
                          std::string(awkward) + " aten::linear 8 720000 0 90000 90000"));
  EXPECT_THAT(tables.ask("SELECT DISTINCT o.name FROM slices k JOIN slices c ON c.id = k.launch JOIN slices "
                         "o ON o.id = c.parent "
                         "WHERE k.name = 'gemm'"),
              ElementsAre("aten::addmm"));
}

TEST_F(TwoRankTables, SplitACollectiveIntoWaitAndTransfer) {
  EXPECT_THAT(
      tables.ask(
          "SELECT rank, step, operation, bytes, wait_ns, transfer_ns, bus_gbs, last_rank FROM collectives "
          "WHERE collective = 2"),
      ElementsAre("0 2 all_reduce 1000000 300000 100000 10 1", "1 2 all_reduce 1000000 0 100000 10 1"));
  EXPECT_THAT(
      tables.ask("SELECT cause, value ->> 'rank' FROM findings, json_each(culprits) WHERE position = 1"),
      ElementsAre("straggler 1"));
}

TEST_F(TwoRankTables, CanOnlyBeRead) {
  const std::string other = folder.path() / "other.db";
  for (const std::string& sql : std::vector<std::string>{
           "DELETE FROM steps", "DROP VIEW slices", "CREATE TEMP TABLE t (a)", "PRAGMA user_version = 2",
           "PRAGMA temp_store_directory = '.'", "WITH a AS (SELECT 1) UPDATE steps SET rank = 9", "BEGIN",
           "ATTACH '" + other + "' AS other", "VACUUM INTO '" + other + "'", "SELECT 1; DELETE FROM steps",
           "DELETE FROM slices"})
    EXPECT_THAT(input_error_of([&] { tables.ask(sql); }), HasSubstr("a query can only read")) << sql;
  EXPECT_THAT(input_error_of([&] { tables.ask("SELECT load_extension('x')"); }),
              HasSubstr("the query fails"));
  EXPECT_FALSE(std::filesystem::exists(other));
  EXPECT_EQ(tables.number("count(*)", "steps; -- all still there"), 8);
}

TEST_F(TwoRankTables, SayWhatIsWrongWithAQuery) {
  for (const auto& [sql, error] :
       {std::pair("SELECT * FROM kernel", "unknown table 'kernel'; the nearest is 'kernels'"),
        {"SELECT s.compute FROM steps s", "unknown column 'compute'; the nearest is 'compute_ns'"},
        {"SELEC 1", "syntax error"},
        {" ; ", "the query is empty"},
        {"SELECT 1; SELECT 2", "several statements"},
        {"SELECT abs(-9223372036854775807 - 1)", "integer overflow"}})
    EXPECT_THAT(input_error_of([&, text = sql] { tables.ask(text); }), HasSubstr(error));
}

TEST_F(TwoRankTables, AnswerEachQueryOfTheManualAndHaveTheColumnsThatItLists) {
  const std::string manual = read_file(source_path("docs/reference/tables.md"), 100'000);
  int queries = 0;
  for (size_t at = manual.find("```sql\n"); at != std::string::npos;
       at = manual.find("```sql\n", at + 1), ++queries) {
    const std::string sql = manual.substr(at + 7, manual.find("```", at + 7) - at - 7);
    EXPECT_EQ(input_error_of([&] { tables.ask(sql); }), "no error") << sql;
  }
  EXPECT_EQ(queries, 10);
  for (const char* table : {"runs", "devices", "findings", "steps", "kernels", "collectives", "slices"}) {
    for (const std::string& column :
         tables.ask(fmt::format("SELECT name FROM pragma_table_info('{}')", table)))
      EXPECT_THAT(manual, HasSubstr("`" + column + "`"));
  }
}

TEST(RealTraceTables, AddUpToTheLedger) {
  if (!std::filesystem::exists(real_traces()))
    GTEST_SKIP() << "there are no real traces at " << real_traces();
  for (const char* name :
       {"pytorch/dlrm-8-ranks", "pytorch/two-of-128-ranks", "jobs/pipeline-derived", "jobs/puzzler-cudagraph",
        "nsight/mfu_2gpu_before.sqlite", "xplane/jax_conv.xplane.pb"}) {
    SCOPED_TRACE(name);
    expect_the_ledgers_totals(SqlTables(real_traces() / name));
  }
}

}  // namespace
}  // namespace scalescope::test
