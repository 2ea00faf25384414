import betahat as bh
from betahat.display.frames import index_of


def test_changing_one_table_leaves_the_next_as_it_was():
    fit = bh.fit("hours ~ educ", "mroz")
    for table in (fit.tidy, fit.conf_int, fit.influence, fit.anova, lambda: fit.vcov):
        first, expected = table(), table().copy()
        first.columns.name = first.index.name = "changed"
        first.iloc[0, 1] = -1.0
        assert table().equals(expected)
        assert table().columns.name is table().index.name is None


def test_equal_labels_of_other_types_keep_their_own():
    assert [index_of([own]).dtype.kind for own in (1, 1.0, True)] == ["i", "f", "b"]
