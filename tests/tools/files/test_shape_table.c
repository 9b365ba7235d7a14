#include "tools/files/fixtures.h"

#include "cli/random.h"
#include "inspect/shape_list.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static char parsed[256]; /* The rows of the last table, as "MxNxK[ LAYOUT];" each. */

static cli_exit parse_bytes(const char *bytes, size_t size, bool column_major)
{
    char *copy = exact_copy(bytes, size);
    shape_row *rows = NULL;
    size_t count = 0;
    const cli_exit status = shape_table_parse("t.csv", copy, size, column_major, &rows, &count);
    parsed[0] = '\0';
    for (size_t i = 0; i < count; i++) {
        const shape_row *row = &rows[i];
        snprintf(parsed + strlen(parsed), sizeof parsed - strlen(parsed),
                 "%" PRId64 "x%" PRId64 "x%" PRId64 "%s%s;", row->shape.m, row->shape.n,
                 row->shape.k, row->has_layout ? " " : "",
                 row->has_layout ? cli_layout_name(row->layout) : "");
    }
    free(rows);
    free(copy);
    return status;
}

static cli_exit parse(const char *table)
{
    return parse_bytes(table, strlen(table), false);
}

static void every_way_of_saving_gives_the_same_rows(void **state)
{
    (void)state;
    static const char *const tables[] = {
        "m,n,k\n1024,16,3\n0,5,6\n",
        "M N K sweep\r\nm;n;k\r\n1024;16;3\r\n0;5;6",
        "m\tn\tk\r1024\t16\t3\r0\t5\t6\r",
        "   m   n  k\n1024  16  3 \n   0   5  6\n",
        "\xEF\xBB\xBFM, N, K\n 1024 , 16 ,\u00A03\u00A0\n+0,05,6\n",
        "sep=;\n\"Shapes, 5\" wide; draft\n\nk;name;m;n\n3;a,b;1024;16\n;;;\n6;;0;5\n\n",
        "# n,m,k\nm,n,k\n# 7,7,7\n\"# a, b\",,\n1024,16,3 # \"big, slow\n  # it's\n0,5,6\n",
        "\"m\",\"a\nnote\",\"n\",\"k\"\n\"1024\",\"x,\"\"y\"\"\n9,9,9,9\",16,3\n0,layer #2,5,6\n",
        ",m,n,k,,\n0,1024.0,16.0,3.0,,\n1,0.0,5.0,6.0,,\n",
        "# m n k\n1.024000000000000000e+03 1.6e+01 3e0\n0.000e+00 5 6\n",
        "```csv\nlayer,m,n,k\na,1024,16,3\nb,0,5,6\nTotal,1024,21,9\n```\n",
        "#,m,n,k\n1,1024,16,3\n2,0,5,6\n",
        "layer,m,n,k\n#1,1024,16,3\n# Small ones, for tests\n# up,7,7,7\n\"#2\",0,5,6\n",
        "layer m n k\n\"#up\" 1024 16 3\n#old 7 7 7\n#see the 3 below\n #2 0 5 6\n",
        "m,n,k,transformer,bias,relu\n#7,7,7\n1024,16,3,T5,N,N\n0,5,6,,Y,N\n",
        "m,n,k\n\"1,024\",16,3\n0,5,6\n",
        "m;n;k\n1.024;16,0;3,00\n0;5;6\n",
        "m;n;k\n1\u202F024;16;3\n0,000;5;6\n",
        "m,n,k\n1024,16,3\n\xEF\xBB\xBFk,n,m\n6,5,0\n",
        "m,n,k,caf\xE9\n1024,16,3,\xE9\n0,5,6\n",
    };
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (parse(tables[i]) != CLI_SUCCESS || strcmp(parsed, "1024x16x3;0x5x6;") != 0) {
            fail_msg("read \"%s\" from:\n%s", parsed, tables[i]);
        }
    }
}

static void transposes_become_layouts(void **state)
{
    (void)state;
    parse("m,n,k,Trans A,TRANSB\n1,2,3,0,1\n1,2,3,T,N\n1,2,3,TRUE,yes\n1,2,3,False,0.0\n");
    assert_string_equal(parsed, "1x2x3 nt;1x2x3 tn;1x2x3 tt;1x2x3 nn;");
    parse("transpose_b,m,n,k\n1,1,2,2147483647\n");
    assert_string_equal(parsed, "1x2x2147483647 nt;");
    static const char *const headings[] = {
        "A Transpose,B Transpose",          "op(A),op(B)", "a_t,b_t", "TA,TB",
        "is_a_transposed,Is B transposed?", "A.T,B.T"};
    for (size_t i = 0; i < COUNT_OF(headings); i++) {
        char table[80];
        snprintf(table, sizeof table, "m,n,k,%s\n1,2,3,T,N\n", headings[i]);
        parse(table);
        assert_string_equal(parsed, "1x2x3 tn;");
    }
    parse("m,n,k,Layout\n1,2,3,TN\n1,2,3,nn\n");
    assert_string_equal(parsed, "1x2x3 tn;1x2x3 nn;");
}

static void blas_rows_swap_their_operands(void **state)
{
    (void)state;
    static const char table[] =
        "set\tm\tn\tk\ttrans_a\ttrans_b\nx\t7\t8\t9\t1\t0\nx\t1\t2\t3\t0\t1\n";
    parse_bytes(table, strlen(table), true);
    assert_string_equal(parsed, "8x7x9 nt;2x1x3 tn;");
}

static void bad_tables_are_refused_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "t.csv: needs a header row"},
        {"1,2,3\n", "needs a header row"},
        {"m,n\n1,2\n", "needs a header row"},
        {"m,n,k\n\n", "has no shapes"},
        {"m,n,k,M\n1,2,3,4\n", "two columns are named m"},
        {"title\r\nm,n,k\r\n1,2\r\n", "t.csv: line 3: k is ''"},
        {"m,n,k,note\n1,2,3,\"a\nb\"\n1,x,3\n", "line 4: n is 'x'"},
        {"m,n,k\n-1,2,3\n", "m is '-1'"},
        {"m,n,k\n1.5,2,3\n", "m is '1.5'"},
        {"m,n,k\nnan,2,3\n", "m is 'nan'"},
        {"m,n,k\n1,2,3\n#DIV/0!,2,3\n", "m is '#DIV/0!'"},
        {"m,n,k\n4k,2,3\n", "m is '4k'"},
        {"m,n,k\n1,2,2147483648\n", "from 0 to 2147483647"},
        {"m;n;k\n7.000;2;3\n", "decimals or for thousands"},
        {"m;n;k\n128,000;2;3\n", "decimals or for thousands"},
        {"m,n,k\n1,024,2,3\n", "line 2 has 4 cells, but the header has 3"},
        {"m,n,k,note\n1,2,3,\"a\n4,5,6,b\n", "line 2: a quote does not close"},
        {"m,n,k,note\n1,2,3,\"a\n4,5,6,\"b\"\n", "line 2: a quote does not close"},
        {"layer,m,n,k\n#1,1,2,x\n", "line 2: k is 'x'"},
        {"m,n,k,Weights transposed\n1,2,3,1\n", "the column 'Weights transposed' may say"},
        {"m,n,k,a_major\n1,2,3,row\n", "the column 'a_major' may say"},
        {"m,n,k,left,right\n1,2,3,T,N\n", "line 2 seems to say what is transposed"},
        {"m,n,k,trans_a,right\n1,2,3,N,T\n", "line 2 seems to say"},
        {"m,n,k,a_order,b_order\n1,2,3,Row,Col\n", "line 2 seems to say"},
        {"m,n,k,A,B\n1,2,3,f16:column,f16:row\n", "line 2 seems to say"},
        {"m,n,k,lhs_trans,rhs_trans\n1,2,3,1,0\n", "the column 'rhs_trans' may say"},
        {"m,n,k,trans_x,trans_w\n1,2,3,1,0\n", "the column 'trans_w' may say"},
        {"m,n,k,adj_x,adj_y\n1,2,3,true,false\n", "the column 'adj_y' may say"},
        {"m,n,k,ops\n1,2,3,TN\n", "line 2 seems to say"},
        {"m,n,k,layout\n1,2,3,row\n", "layout is 'row'"},
        {"m,n,k,layout,trans_a\n1,2,3,nn,1\n", "two columns are named"},
        {"m,n,k,trans_a\n1,2,3,2\n", "trans_a is '2'"},
        {"m,n,k\n1,2,\x1B[0m\n", "k is '?[0m'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_refused(parse(cases[i][0]), cases[i][1]);
        assert_string_equal(parsed, "");
    }
    assert_refused(parse_bytes("\xFF\xFEm\0,\0", 6, false), "UTF-16");
}

static void damaged_tables_are_read_or_explained(void **state)
{
    (void)state;
    static const char clean[] = "# c\n\"m\",n,k,trans_a\r\n\"1,024\",2.0,3e1,t # d\n4,5,6,0\n";
    static const char damage[] = "\"\n\r,;\t #.0e-\xC2\xA0";
    random_source source = {1};
    for (int trial = 0; trial < 2000; trial++) {
        char table[sizeof clean];
        memcpy(table, clean, sizeof clean);
        table[random_bits(&source) % sizeof clean] = damage[random_bits(&source) % sizeof damage];
        begin_capture();
        const cli_exit status = parse_bytes(table, random_bits(&source) % sizeof clean, false);
        assert_int_equal(status == CLI_REFUSED, strstr(end_capture(), "t.csv: ") != NULL);
        assert_int_equal(status == CLI_SUCCESS, parsed[0] != '\0');
    }
}

static void files_are_read_up_to_the_limit(void **state)
{
    (void)state;
    shape_list list = {.table = "t.csv"};
    assert_refused(shape_list_finish(&list), "t.csv: No such file");
    assert_refused(shape_list_finish(&(shape_list){.table = "."}), "cannot read .: Is a directory");

    static char table[SHAPE_TABLE_MAX_BYTES + 1] = "m,n,k  \n";
    for (size_t i = 8; i < sizeof table; i++) {
        table[i] = "1,2,345\n"[i % 8];
    }
    write_file("t.csv", table, sizeof table);
    assert_refused(shape_list_finish(&list), "at most 4194304 bytes");
    write_file("t.csv", table, SHAPE_TABLE_MAX_BYTES);
    assert_int_equal(shape_list_finish(&list), CLI_SUCCESS);
    assert_int_equal(list.count, (SHAPE_TABLE_MAX_BYTES / 8) - 1);
    assert_int_equal(list.rows[list.count - 1].shape.k, 345);
    free(list.rows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_saving_gives_the_same_rows),
        cmocka_unit_test(transposes_become_layouts),
        cmocka_unit_test(blas_rows_swap_their_operands),
        cmocka_unit_test(bad_tables_are_refused_with_their_line),
        cmocka_unit_test(damaged_tables_are_read_or_explained),
        SCRATCH_TEST(files_are_read_up_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
