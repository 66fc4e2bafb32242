// The page's side of the feed. The turns stay with the server, which is asked for the one to show.

export class Timeline {
  first = 0;
  last = -1;
  reach = null; // The arena, for a game that does not state it.
  turn = null; // The latest to arrive.
  #news = 0; // News can change a turn that has already come, by ending its round.
  #number = 0;
  #asked = "";
  #waiting = false;

  hear(message) {
    if (message.type === "Extent") {
      Object.assign(this, { first: message.first, last: message.end - 1, reach: message.reach });
      this.#news += 1;
    } else {
      this.turn = { ...message, number: this.#number };
      this.#waiting = false;
    }
  }

  // One request at a time, so that a slow page skips turns and never falls behind.
  ask(feed, number) {
    const request = `${number} ${this.#news}`;
    if (this.last < 0 || this.#waiting || request === this.#asked || feed.readyState !== WebSocket.OPEN) return;
    [this.#number, this.#asked, this.#waiting] = [number, request, true];
    feed.send(JSON.stringify({ turn: number }));
  }
}
