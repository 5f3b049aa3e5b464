"""Dates read and written by the codes of R's ?strptime."""

import pytest

from pylm import PylmError
from tests.rlang.oracle import COLUMNS, agree, cases, differences, evaluate, in_pylm, in_r

READ = cases("""
    3 march 2024|%d %b %Y ; 1 JUL 2024|%d %B %Y ; 3 Sept 2024|%d %b %Y ; 3Mar2024|%d %h %Y
    3- 4- 2024|%e-%m-%Y ; 68-3-4|%y-%m-%d ; 69-3-4|%y-%m-%d ; 24-3-4|%F ; 2024-3-45|%F ; 2024-2-30|%F
    2024131|%Y%m%d ; 2024111|%Y%m%d ; 2024 366|%Y %j ; 2024-3-4 24:00:00|%F %T ; 2024-3-4 24:00:01|%F %T
    2024-3-4 1:2:60|%F %T ; 2024-3-4 1:2:61|%F %T ; 2024-3-4 1:2:3.25|%F %T ; 2024-3-4 1:2:3.25|%F %R:%OS
    2024-3-4 12:02 am|%F %I:%M %p ; 2024-3-4 12:02|%F %l:%M ; 2024-3-4 1:02 PM|%F %R %p ; 2024-3-4|%F %H
    2024-3-4 1:02:03 pm|%F %r ; 2024-3-4 23:02 -0530|%F %R %z ; 2024 10 3|%Y %U %u ; 2024 10 2|%Y %W %w
    2024 10 7|%Y %U %u ; 2023 10 Mon|%Y %W %a ; Tuesday 2024-3-4|%a %F ; Mon Mar  4 01:02:03 2024|%c
    24/03/04 01:02:03|%x %X ; 19 24 3 4|%C %y %m %d ; 86400|%s ; 2024-3-4t1|%FT%k ; 2024%3 4|%Y%%%m%n%d
    2024-3-4|%EY-%Om-%Od ; 2024-3-4 and more|%F ; 3 -4-2024|%d-%m-%Y
""")


def test_reading():
    calls = ('as.Date("{}", "{}")', 'as.numeric(as.POSIXct("{}", "UTC", format = "{}")) %% 86400')
    assert differences(call.format(*case.split("|")) for case in READ for call in calls) == []


def test_writing():
    codes = [*"aAbBcdDeFhHIjmMpPrRSTuUVwWxXyYzZ%", "OS", "OS2", "^b", "%B", "Ey"]
    assert differences(f'format(time + 54000.25, "<%{code}>")' for code in codes) == []


@pytest.mark.parametrize(
    ("text", "layout", "wanted"),
    [
        ("03/04/24", "%D", "2024-03-04 00:00"),  # as R's help page says, though R reads the year first
        ("2024-03-04 01:02-05:30", "%F %R%z", "2024-03-04 06:32"),
        ("2024-03-04T01:02Z", "%FT%R%z", "2024-03-04 01:02"),
        ("2024 10 0", "%Y %W %w", "2024-03-10 00:00"),
    ],
)
def test_dates_that_r_misreads(text, layout, wanted):
    assert evaluate(f'as.POSIXct("{text}", format = "{layout}") == "{wanted}"').values.tolist() == [1]


@pytest.mark.parametrize(
    ("layout", "cause"), [("%Y-%m", "no day"), ("%Y %U", "no day"), ("%G %V %u", "%G"), ("%T.%f", "%OS")]
)
def test_layouts_that_give_no_date_are_refused(layout, cause):
    with pytest.raises(PylmError, match=cause):
        evaluate(f'as.Date("2024-03", "{layout}")')


@pytest.mark.parametrize(
    "call",
    cases("""
        cut({}, c(0, 30, 60)) ; ifelse(b, {}, 0) ; findInterval({}, 30) ; ns({}, knots = 30) ; {} %in% 1:30
        pmin({}, 30) ; max(30, {}) ; cumsum({}) ; as.character({}) ; p / {} ; as.numeric(c(NA, {}))
    """),
)
def test_the_seconds_of_a_duration_never_pass_for_plain_numbers(call):
    with pytest.raises(PylmError, match="units ="):
        evaluate(call.format("(time - time[1])"))


def test_a_duration_keeps_its_scale_until_its_unit_is_named():
    hours = (COLUMNS["time"] - COLUMNS["time"].iloc[0]).dt.total_seconds().to_numpy() / 3600
    for call, expected in [("abs({})", abs(hours)), ("pmax(0, {})", hours.clip(0)), ("c(NA, {})[-1]", hours)]:
        found = evaluate(f'as.numeric({call.format("time - time[1]")}, units = "hours")')
        assert found.values == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
@pytest.mark.parametrize("call", ["{} > day[2]", "day[2] == {}", "{} - day[1]", "{} %in% day[2:3]"])
def test_date_times_at_midnight_meet_dates_as_dates(call, zone):
    midnights = f'as.POSIXct(format(day, "%F"), tz = "{zone}")'
    assert agree(in_pylm(call.format(midnights)), in_r(call.format("day")))
    with pytest.raises(PylmError, match="time of day"):
        evaluate(call.format("time"))


def test_the_day_of_a_zoned_time():
    early = 'as.POSIXct("2024-01-10 01:00", tz = "Asia/Tokyo")'
    assert differences([f"as.Date({early})", f'as.Date({early}, tz = "Asia/Tokyo")']) == []
