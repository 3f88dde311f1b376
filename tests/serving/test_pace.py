import asyncio

from ennui.serving import pace


def test_a_bulk_write_rests_in_step_with_the_requests_of_its_last_turn(monkeypatch):
    answered, rests = [0], []

    async def sleep(seconds):
        rests.append(seconds)
        answered[0] += 7  # during the rest, which must not lengthen the next

    async def turns():
        pacer = pace.Pace(lambda: answered[0])
        for requests in (0, 10, 20, 0, 10**6):
            answered[0] += requests
            await pacer.rest()

    monkeypatch.setattr(pace.asyncio, "sleep", sleep)
    asyncio.run(turns())
    assert rests[0] == rests[3] == 0 < 2 * rests[1] == rests[2] < rests[4] < 0.1
