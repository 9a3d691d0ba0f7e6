"""CSV files: dialects, inferred types, damage, and awkward paths."""

from tests.cases.kit import ID, case, csv, csvs, parquet


@case(key=ID, expect=(3, 2, 1, 1), schema_drift=False)
def csv_numbers_are_exact_decimals(folder):
    """Trailing zeros do not count, but the last digit of a long id or value does."""
    left = (
        "id,v\n1,1.0\n2,5\n3,-0.50\n4,0.12345678901234567891\n5,9007199254740993\n"
        "99999999999999999998,1\n"
    )
    right = (
        "id,v\n1,1.00\n2,5.000\n3,-0.5\n4,0.12345678901234567892\n5,9007199254740992\n"
        "99999999999999999999,1\n"
    )
    return csvs(folder, left, right)


@case(key=["code"], expect=(2, 1, 1, 0), schema_drift=False)
def csv_codes_with_leading_zeros(folder):
    """7, 07 and 007 are three keys, and a postcode that lost its zero has changed."""
    left = "code,post\n7,02134\n07,02134\n007,02134\n8,90210\n"
    right = "code,post\n7,02134\n007,2134\n8,90210\n"
    return csvs(folder, left, right)


@case(key=ID, expect=(39_999, 2, 0, 0), schema_drift=False)
def csv_type_changes_late(folder):
    """After some 40,000 rows of whole numbers come fractions in one column and words in another."""
    body = "id,qty,ref,pad\n" + "".join(f"{n},{n},{n},{'x' * 16}\n" for n in range(39_998))
    body += "39998,1,1,x\n"
    left = body + "39999,1.25,1,x\n40000,1,void,x\n"
    right = body + "39999,1.4,1,x\n40000,1,lost,x\n"
    return csvs(folder, left, right)


@case(key=ID, expect=(5, 2, 0, 0), schema_drift=False)
def csv_null_is_only_the_unquoted_empty(folder):
    """Rows 1 to 5 hold what the Parquet file holds; "" and NA in rows 6 and 7 are not NULL."""
    left = csv(folder / "left.csv", 'id,v\n1,\n2,""\n3,NA\n4,null\n5,N/A\n6,""\n7,NA\n')
    right = {"id": [1, 2, 3, 4, 5, 6, 7], "v": [None, "", "NA", "null", "N/A", None, None]}
    return left, parquet(folder / "right.parquet", right)


@case(key=ID, expect=(2, 1, 0, 0), schema_drift=False)
def csv_bom_crlf_and_blank_lines(folder):
    """None of them is data, nor is a missing final newline; only row 3 changes."""
    left = b"\xef\xbb\xbfid,tree\r\n1,oak\r\n\r\n2,elm\r\n3,ash\r\n\r\n"
    return csvs(folder, left, "id,tree\n1,oak\n2,elm\n3,yew")


@case(key=ID, expect=(2, 1, 0, 0), schema_drift=False)
def csv_semicolons_against_gzipped_tabs(folder):
    """Each file has its own delimiter, and the commas in the values are not it."""
    left = csv(folder / "left.csv", "id;items\n1;nut, bolt, pin\n2;saw, file\n3;glue\n")
    right = csv(folder / "right.tsv.gz", "id\titems\n1\tnut, bolt, pin\n2\tsaw, rasp\n3\tglue\n")
    return left, right


@case(key=ID, expect=(3, 1, 0, 0), schema_drift=False)
def csv_quoted_newlines_commas_and_quotes(folder):
    """Quoted text is read whole, with its inner blank line; row 4 changes on its second line."""
    text = 'id,note\n1,"top\n\n9,end"\n2,"say ""hi"", go"\n3,"dir\\"\n4,"a\nb"\n'
    right = {"id": [1, 2, 3, 4], "note": ["top\n\n9,end", 'say "hi", go', "dir\\", "a\nc"]}
    return csv(folder / "left.csv", text), parquet(folder / "right.parquet", right)


@case(key=ID, expect=(0, 0, 2, 0), schema_drift=False)
def csv_with_only_a_header(folder):
    """A header alone is an empty table with those columns."""
    return csvs(folder, "id,qty\n1,5\n2,6\n", "id,qty\n")


@case(key=ID, refuse="stock.csv")
def csv_short_row(folder):
    """A cut-off last row is damage, not a row of NULLs."""
    left = csv(folder / "good.csv", "id,a,b\n1,2,3\n2,3,4\n3,4,5\n")
    return left, csv(folder / "stock.csv", "id,a,b\n1,2,3\n2,3,4\n3,4\n")


@case(key=ID, refuse="notes.csv")
def csv_unclosed_quote(folder):
    """Reading on to the end would swallow row 3 into a value."""
    left = csv(folder / "notes.csv", 'id,note\n1,fine\n2,"open\n3,more\n')
    return left, csv(folder / "good.csv", "id,note\n1,fine\n2,open\n3,more\n")


@case(key=ID, expect=(1, 1, 0, 0), schema_drift=False)
def csv_paths_are_literal(folder):
    """Brackets are no pattern that finds the neighbouring file, and `day=1` is no column."""
    csv(folder / "day=1" / "my data1.csv", "id,v\n7,x\n8,y\n9,z\n")
    left = csv(folder / "day=1" / "my data[1].csv", "id,v\n1,a\n2,b\n")
    return left, csv(folder / "day=2" / "my data[2].csv", "id,v\n1,a\n2,c\n")
