from napari_uandme.jobs import Progress, Run, part


def counting(ended):
    try:
        yield from (Progress("Counting", fraction) for fraction in (0, 0.5))
        return 7
    finally:
        ended.append(True)


def test_a_run_gives_the_progress_and_then_the_value():
    run = Run(part(counting([]), 0.5, 1, "a.csv: "))
    assert list(run) == [("a.csv: Counting", 0.5), ("a.csv: Counting", 0.75)] and run.value == 7


def test_closing_a_job_closes_its_part():
    job = part(inner := counting(ended := []), 0, 1)
    next(job)
    job.close()
    assert ended and list(inner) == []
