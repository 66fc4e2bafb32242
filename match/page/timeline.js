// The turns received so far, each with the setup and the scores that held at the time.

const MOST_LIVE_TURNS = 100_000;

export class Timeline {
  turns = [];
  dropped = 0; // Turns forgotten from the start, to bound a long session's memory.
  #setup = { arenaWidth: 800, arenaHeight: 600 };
  #results = [];

  add(message, text, bounded) {
    const last = this.turns.at(-1);
    switch (message.type) {
      case "ServerHandshake":
      case "GameStartedEventForObserver":
        this.#setup = message.gameSetup ?? this.#setup;
        this.#results = [];
        break;
      case "TickEventForObserver":
        // Kept as text, which takes a fraction of the memory of the parsed tick.
        this.turns.push({ text, setup: this.#setup, results: this.#results, ending: "" });
        break;
      case "RoundEndedEventForObserver":
      case "GameEndedEventForObserver":
        this.#results = message.results;
        if (last) {
          last.results = message.results;
          last.ending = message.type.startsWith("Game") ? "Game over" : "Round over";
        }
        break;
      case "GameAbortedEvent":
        if (last && last.ending !== "Game over") last.ending = "Game aborted";
    }
    if (bounded && this.turns.length > MOST_LIVE_TURNS) {
      this.dropped += this.turns.splice(0, MOST_LIVE_TURNS / 10).length;
    }
  }

  get last() {
    return this.dropped + this.turns.length - 1;
  }

  at(position) {
    return this.turns[Math.floor(position) - this.dropped];
  }
}
