//! Writing a shard's own receipts.

use serde_json::Value;
use warren_catalog::Receipt;
use warren_meta::{Key, Result};

use crate::Plan;

impl Plan<'_> {
    /// Makes the receipt under `key` say this about the object with that UID. `None` withdraws it.
    ///
    /// A deletion may wait for a receipt, and an object has only one, so a full workspace gets it too.
    pub fn acknowledge(&mut self, key: &Key, answer: Option<(&str, Value)>) -> Result<()> {
        let needed_room = self.needs_room;
        self.write_receipt(key, answer)?;
        self.needs_room = needed_room;
        Ok(())
    }

    fn write_receipt(&mut self, key: &Key, answer: Option<(&str, Value)>) -> Result<()> {
        match (self.state.get(key)?, answer) {
            (None, None) => Ok(()),
            (None, Some((uid, says))) => self.create(&key.cluster, &key.resource, &mut Receipt::object(key, uid, says)),
            (Some(record), Some((uid, says))) => {
                let mut receipt = record.value();
                (receipt["uid"], receipt["says"]) = (uid.into(), says);
                self.update(record, receipt)
            }
            (Some(record), None) => {
                self.erase(record);
                Ok(())
            }
        }
    }
}
