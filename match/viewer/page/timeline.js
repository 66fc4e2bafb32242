// The page's side of the feed. The turns stay with the server, which is asked for the one to show.

export class Timeline {
  about = null; // The mode, the title and the number of games.
  first = 0;
  last = -1;
  isComplete = false; // No more turns will come.
  isConnected = true;
  reach = null; // The arena, for a game that does not state it.
  pace = null; // A live server's.
  warnings = [];
  rounds = []; // [turn, game, round]
  hits = []; // [turn, victim]
  turn = null; // The latest to arrive.
  #feed = new WebSocket(`ws://${location.host}/feed`);
  #news = 0; // News can change the newest turn after it has come, by ending its round.
  #asked = null;
  #waiting = false;

  constructor(onNews) {
    this.#feed.onclose = () => (this.isConnected = false);
    this.#feed.onmessage = ({ data }) => {
      const message = JSON.parse(data);
      if (message.type === "Viewer") {
        this.about = message;
      } else if (message.type === "News") {
        this.#hear(message);
        onNews();
      } else {
        this.turn = message;
        this.#waiting = false;
      }
    };
  }

  #hear({ first, end, isComplete, reach, pace, warnings, rounds, hits }) {
    for (const mark of rounds) this.rounds.push(mark);
    for (const mark of hits) this.hits.push(mark);
    if (first !== this.first) {
      this.rounds = this.rounds.filter((_, index, all) => !(all[index + 1]?.[0] <= first));
      this.hits = this.hits.filter(([turn]) => turn >= first);
    }
    Object.assign(this, { first, last: end - 1, isComplete, reach, pace, warnings });
    this.#news += 1;
  }

  send(wish) {
    if (this.#feed.readyState === WebSocket.OPEN) this.#feed.send(JSON.stringify(wish));
  }

  // One request at a time, so that a slow page skips turns and never falls behind.
  ask(number) {
    const asked = this.#asked;
    const isFresh = asked?.number === number && (!asked.wasNewest || asked.news === this.#news);
    if (this.last < 0 || this.#waiting || isFresh) return;
    this.#asked = { number, wasNewest: number === this.last, news: this.#news };
    this.#waiting = true;
    this.send({ turn: number });
  }

  // The first turn of the nearest round that begins after `turn`, or before it. Undefined if there is none.
  roundFrom(turn, direction) {
    const start = nearest(this.rounds, turn, direction, () => true);
    return start === undefined || (direction < 0 && turn <= this.first) ? undefined : Math.max(start, this.first);
  }

  // Likewise for a hit on `victim`, or on any tank if that is null.
  hitFrom(turn, direction, victim) {
    return nearest(this.hits, turn, direction, ([, id]) => victim === null || id === victim);
  }
}

function nearest(marks, turn, direction, fits) {
  const isBeyond = (mark) => (mark[0] - turn) * direction > 0 && fits(mark);
  return (direction > 0 ? marks.find(isBeyond) : marks.findLast(isBeyond))?.[0];
}
