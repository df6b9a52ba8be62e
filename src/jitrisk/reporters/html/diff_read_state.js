// Stores which sections are read, and carries that over to later versions of the change.
//
// `localStorage` has one record for each file, with a snapshot of each of its latest versions. A snapshot lists the
// file's sections in line order, each as the `SectionFingerprint` of read_state.py and a flag.

const STORAGE_PREFIX = "jitrisk:read:";
const MAX_SNAPSHOTS_PER_FILE = 6;
const [CONTENT, POSITION, LINES_ABOVE, LINES_BELOW] = [0, 1, 2, 3];
// The fingerprint fields that must be equal. Each list is tried on the sections that are still unmatched.
const SAME_BASE_FIELDS = [[CONTENT, POSITION]];
const CHANGED_BASE_FIELDS = [[CONTENT, LINES_ABOVE, LINES_BELOW], [CONTENT, LINES_ABOVE], [CONTENT, LINES_BELOW]];

// `localStorage` can throw, for example in a sandboxed frame. The read state then lasts until the page is closed.
function tryWithStorage(callback) {
  try {
    return callback(localStorage);
  } catch {
    return null;
  }
}

const readRecord = (storage, key) => JSON.parse(storage.getItem(key)) ?? { snapshots: [] };

// Return the length of the longest increasing subsequence of `values` that ends at each index.
function measureIncreasingRuns(values) {
  const smallestEnds = [];
  return values.map((value) => {
    const index = findFirstIndex(smallestEnds, (end) => end >= value);
    smallestEnds[index] = value;
    return index + 1;
  });
}

// Return the `[index, storedIndex]` pairs that have not moved: those in every longest common subsequence.
// Two sections that were swapped are therefore both dropped, and one that moved past many others is dropped alone.
function dropMovedPairs(pairs) {
  const storedIndexes = pairs.map(([, storedIndex]) => storedIndex);
  const prefixLengths = measureIncreasingRuns(storedIndexes);
  const suffixLengths = measureIncreasingRuns(storedIndexes.map((index) => -index).reverse()).reverse();
  const maxLength = prefixLengths.reduce((max, length) => Math.max(max, length), 0);
  const candidates = [...pairs.keys()].filter((index) => prefixLengths[index] + suffixLengths[index] > maxLength);
  return [...Map.groupBy(candidates, (index) => prefixLengths[index]).values()]
    .filter((alternatives) => alternatives.length === 1)
    .map(([index]) => pairs[index]);
}

// Omit the pairs next to added code that has since been deleted, because no other section would show that deletion.
function dropPairsNextToDeletions(pairs, sectionCount, storedFingerprints, deletedIndexes) {
  const matchedIndexes = new Set([-1, ...pairs.map(([index]) => index), sectionCount]);
  const isNextToDeletion = ([index, storedIndex], direction) =>
    deletedIndexes.has(storedIndex + direction) &&
    matchedIndexes.has(index + direction) &&
    storedFingerprints[storedIndex + direction][POSITION] === storedFingerprints[storedIndex][POSITION];
  return pairs.filter((pair) => !isNextToDeletion(pair, -1) && !isNextToDeletion(pair, 1));
}

// Return the `[index, storedIndex]` pairs of `fileSections` and the sections of `snapshot` that are the same.
function matchSnapshot(fileSections, snapshot) {
  const fingerprints = fileSections.map((section) => section.fingerprint);
  const unmatchedIndexes = new Set(fingerprints.keys());
  const unmatchedStoredIndexes = new Set(snapshot.fingerprints.keys());
  const pairs = [];
  for (const fields of snapshot.baseBlob === fileSections[0].baseBlob ? SAME_BASE_FIELDS : CHANGED_BASE_FIELDS) {
    const getKey = (fingerprint) => fields.map((field) => fingerprint[field]).join();
    const storedGroups = Map.groupBy(unmatchedStoredIndexes, (index) => getKey(snapshot.fingerprints[index]));
    for (const [key, indexes] of Map.groupBy(unmatchedIndexes, (index) => getKey(fingerprints[index]))) {
      const storedIndexes = storedGroups.get(key);
      // If an identical section was added or removed, nothing shows which of them were read.
      if (storedIndexes?.length !== indexes.length) continue;
      indexes.forEach((index, position) => {
        pairs.push([index, storedIndexes[position]]);
        unmatchedIndexes.delete(index);
        unmatchedStoredIndexes.delete(storedIndexes[position]);
      });
    }
  }
  const unmovedPairs = dropMovedPairs(pairs.sort(([first], [second]) => first - second));
  return dropPairsNextToDeletions(unmovedPairs, fingerprints.length, snapshot.fingerprints, unmatchedStoredIndexes);
}

// Set `isRead` on the sections of one file, which are in line order. The newest snapshot that has a section decides.
function loadReadState(fileSections) {
  tryWithStorage((storage) => {
    const { snapshots } = readRecord(storage, STORAGE_PREFIX + fileSections[0].fileKey);
    for (const section of fileSections) section.isRead = false;
    for (const snapshot of snapshots) {
      for (const [index, storedIndex] of matchSnapshot(fileSections, snapshot)) {
        fileSections[index].isRead = Boolean(snapshot.readFlags[storedIndex]);
      }
    }
  });
}

function saveReadState(fileSections) {
  const [{ fileKey, baseBlob }] = fileSections;
  const snapshot = {
    baseBlob,
    fingerprints: fileSections.map((section) => section.fingerprint),
    readFlags: fileSections.map((section) => Number(section.isRead)),
  };
  const isOtherVersion = (other) => other.baseBlob !== baseBlob || `${other.fingerprints}` !== `${snapshot.fingerprints}`;
  tryWithStorage((storage) => {
    const key = STORAGE_PREFIX + fileKey;
    const snapshots = [...readRecord(storage, key).snapshots.filter(isOtherVersion), snapshot];
    const record = JSON.stringify({ savedAt: Date.now(), snapshots: snapshots.slice(-MAX_SNAPSHOTS_PER_FILE) });
    try {
      storage.setItem(key, record);
    } catch {
      evictOldRecords(storage);
      storage.setItem(key, record);
    }
  });
}

// Free a full `storage` by removing the older half of the records.
function evictOldRecords(storage) {
  const records = Object.keys(storage)
    .filter((key) => key.startsWith(STORAGE_PREFIX))
    .map((key) => ({ key, savedAt: readRecord(storage, key).savedAt }))
    .sort((first, second) => first.savedAt - second.savedAt);
  for (const { key } of records.slice(0, Math.ceil(records.length / 2))) storage.removeItem(key);
}
